package framework

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/reference/lifecycle"
)

// CallOffShutdown announces a shutdown, runs meanwhile once the pods have stopped, and calls it off. The node never goes down.
func (n *Node) CallOffShutdown(ctx context.Context, meanwhile func()) history.Moment {
	ginkgo.GinkgoHelper()
	at := n.inPlace(ctx, node.Shutdown(), meanwhile)
	n.awaitReady(ctx)
	return at
}

// needInhibitor ends the spec unless the kubelet has logind wait for it. That is a violation as for NeedOfKubelet, if logind answers.
func (n *Node) needInhibitor(ctx context.Context) {
	ginkgo.GinkgoHelper()
	if !n.NoteWhen(ctx, "inhibitors", func() map[string]string { return n.inhibitors(ctx) }, kubeletInhibits) {
		if target.Existing == nil {
			n.run.Mark(ctx, history.KubeletFailed)
		}
		n.run.GiveUp(ctx, "the kubelet holds a shutdown inhibitor")
	}
}

// needInhibitorReleased ends the spec if the kubelet held on through the fault's minute. That is a violation as
// for NeedOfKubelet if the node has stayed Ready, since a kubelet says otherwise before it stops any pod.
func (n *Node) needInhibitorReleased(ctx context.Context, shutdown *node.Held) {
	ginkgo.GinkgoHelper()
	proof, err := shutdown.Proof(ctx)
	if Must(err); proof["inhibitor"] == "released" {
		return
	}
	if n.run.sync(ctx); target.Existing == nil && n.run.unmetOf([]until.Condition{n.ready()}) == "" {
		n.run.Mark(ctx, history.KubeletFailed)
	}
	n.run.GiveUp(ctx, "the kubelet has finished shutting its pods down")
}

func (n *Node) inhibitors(ctx context.Context) map[string]string {
	holders, err := n.inside.Run(ctx, `list=$(systemd-inhibit --list --no-legend); echo "$list" | cut -d ' ' -f 1`)
	Must(err)
	return map[string]string{"holders": holders}
}

func kubeletInhibits(facts map[string]string) bool {
	return slices.Contains(strings.Fields(facts["holders"]), "kubelet")
}

// GaveUpOnLogind waits until the kubelet holds its inhibitor, or has logged that logind was too slow to raise its delay, and reports the latter.
// Such a kubelet handles no shutdown until its next start. It needs history.Disposable.
func (n *Node) GaveUpOnLogind(ctx context.Context) (gaveUp bool) {
	ginkgo.GinkgoHelper()
	n.NoteWhen(ctx, "asked-logind", func() map[string]string {
		facts := n.inhibitors(ctx)
		gaveUp = strings.Contains(n.Logs(ctx, "Failed to start node shutdown manager"), "logind InhibitDelayMaxSec")
		facts["gaveUp"] = strconv.FormatBool(gaveUp)
		return facts
	}, func(facts map[string]string) bool { return gaveUp || kubeletInhibits(facts) })
	return gaveUp
}

// finishShutdown gives a simulated shutdown the end of a real one, once the kubelet has said what became of the pods.
func (n *Node) finishShutdown(ctx context.Context) {
	ginkgo.GinkgoHelper()
	r := n.run
	if !target.Allows(guarantee.PowerCut) {
		return
	}
	r.listing.Spec.Hazards = append(slices.Clone(r.listing.Spec.Hazards), guarantee.PowerCut)
	// The power-off excuses a pod that is still running.
	n.awaitReady(ctx)
	r.AwaitDue(ctx, func(p lifecycle.Pending) bool { return p.Rule == lifecycle.Deletion || p.Since.Before(time.Now()) })
	r.awaitedDue = false
	r.barrier(ctx, func(*Node) bool { return true }) // It shows that the pods' last statuses are in.
	n.Inject(ctx, node.PowerOff())
	n.Flush(ctx)
}

// InhibitDelay returns the whole seconds for which logind lets the kubelet hold up a shutdown.
func (n *Node) InhibitDelay(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	const script = `delay=$(busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager InhibitDelayMaxUSec); echo $((${delay#* } / 1000000))`
	seconds, err := n.inside.Run(ctx, script)
	Must(err)
	return seconds
}
