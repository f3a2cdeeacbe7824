package framework

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// observe records what no watch shows of the node. What cannot be read is left out, and so not judged.
func (n *Node) observe(ctx context.Context) {
	n.readProbes(ctx, true)
	asked := n.run.recorder.Now()
	found, err := n.workloads.RuntimeWithSandboxes(ctx, n.run.Namespace)
	if err != nil {
		n.run.Note(ctx, history.RuntimeUnreadable, map[string]string{"error": err.Error()})
		return
	}
	found.Asked = asked
	n.run.recorder.Record(history.Record{Runtime: &found})
	n.observeLeaks(ctx)
}

// recordProbeCounts records the kubelet's counters, if a pod has a probe that its journal does not tell all of, or the kubelet may be new.
func (n *Node) recordProbeCounts(ctx context.Context) { n.readProbes(ctx, n.wantsProbeCounts()) }

func (n *Node) wantsProbeCounts() (wanted bool) {
	n.run.recorder.Consult(func(m *lifecycle.Model) { wanted = m.WantsProbeCounts(n.Name) })
	return wanted
}

// pollProbeCounts asks less often if all that it could learn is that the kubelet has exited, which a later reading shows as well.
func (n *Node) pollProbeCounts(ctx context.Context) {
	n.counting.Lock()
	due := n.faultSinceProbes() || time.Since(n.probesRead) > idleProbesInterval
	n.counting.Unlock()
	if wanted := n.wantsProbeCounts(); wanted || due {
		n.readProbes(ctx, wanted)
	}
}

func (n *Node) faultSinceProbes() (since bool) {
	n.run.View(func(h *history.History) {
		since = slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Node == n.Name && n.lastProbes.Asked.Before(f.End) })
	})
	return since
}

func (n *Node) readProbes(ctx context.Context, wanted bool) {
	// One reading at a time, or an older one could be recorded after a newer.
	n.counting.Lock()
	defer n.counting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, scaled(agentSilence))
	defer cancel()
	asked := n.run.recorder.Now()
	// It fails while the kubelet is down.
	counters, started, err := n.probes(ctx)
	if err != nil {
		return
	}
	if n.probesRead = time.Now(); wanted || n.faultSinceProbes() || !started.Equal(n.lastProbes.KubeletStarted) {
		n.lastProbes = history.Probes{Node: n.Name, Asked: asked, Counts: history.ParseProbeCounts(counters), KubeletStarted: started}
		n.run.recorder.Record(history.Record{Probes: new(n.lastProbes)})
	}
}

// recordDeletions has the spec's clients record each deletion of a pod, which tells theirs from the kubelet's.
func (r *Run) recordDeletions(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		_, rest, isPods := strings.Cut(request.URL.Path, "/namespaces/"+r.Namespace+"/pods")
		pod, subresource, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
		switch {
		case isPods && request.Method == http.MethodDelete:
			r.recorder.Record(history.Record{Request: &history.Request{Verb: "delete", Pod: pod}})
		case isPods && subresource == "eviction":
			r.recorder.Record(history.Record{Request: &history.Request{Verb: "evict", Pod: pod}})
		}
		return next.RoundTrip(request)
	})
}
