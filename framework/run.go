package framework

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	e2e "k8s.io/kubernetes/test/e2e/framework"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/internal/recorder"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/artifacts"
	"github.com/podproof/podproof/internal/lease"
	"github.com/podproof/podproof/internal/startorder"
	"github.com/podproof/podproof/internal/testbed"
)

// Run is one spec's hold on the cluster. Its methods end the spec as
// inconclusive when they fail, and all that they change is put back.
type Run struct {
	Client    kubernetes.Interface
	Config    *rest.Config
	Namespace string
	// Nodes are the workers leased to the spec.
	Nodes []*Node

	listing   testbed.Listing
	apiServer history.Component
	recorder  *recorder.Recorder
	closed    bool
	grant     *lease.Grant
	// undo holds what to put back at each stage of cleaning up.
	undo          [stages][]func(context.Context) error
	watchesOwners bool
	barriers      int
	// ports maps the host ports that the spec asks for to those that it gets.
	ports map[int32]int32
}

// stage orders the clean-up. Pods can only be removed by a working kubelet, and
// a kubelet should only be swapped once they are gone.
type stage int

const (
	endFaults stage = iota
	removeObjects
	removePods
	restoreNodes
	stages
)

// Must ends the spec as inconclusive if err is not nil.
func Must(err error) {
	ginkgo.GinkgoHelper()
	if err != nil {
		ginkgo.Fail(err.Error())
	}
}

// Node returns the spec's first worker.
func (r *Run) Node() *Node {
	return r.Nodes[0]
}

// exercise runs a spec's Cause under a recorder, and returns the history.
func exercise(ctx context.Context, f *e2e.Framework, l testbed.Listing, spec Spec) *history.History {
	r := &Run{Client: f.ClientSet, Config: f.ClientConfig(), Namespace: f.Namespace.Name, listing: l, ports: map[int32]int32{}}
	r.apiServer = describeAPIServer(ctx, r.Client)
	ginkgo.DeferCleanup(r.cleanUp)
	why := r.leaseIfApplicable(ctx, spec)
	r.record()
	if why != "" {
		return r.close(history.End{NotApplicable: why})
	}

	Must(r.recorder.WatchPods(ctx, r.Client, r.Namespace))
	r.onCleanUp(removePods, r.removePods)
	for _, n := range r.Nodes {
		n.prepare(ctx, spec)
	}
	spec.Cause(ctx, r)
	r.sync(ctx)
	return r.close(history.End{})
}

// leaseIfApplicable leases the spec's workers, and says why it does not apply, or "".
func (r *Run) leaseIfApplicable(ctx context.Context, spec Spec) string {
	if spec.Unless != nil {
		if why := spec.Unless(r.apiServer); why != "" {
			return why
		}
	}
	if why := target.Withheld(r.listing); why != "" {
		return why
	}
	r.lease(ctx, spec)
	if why := r.missingGate(ctx, spec); why != "" || spec.UnlessNode == nil {
		return why
	}
	return spec.UnlessNode(ctx, r.Node())
}

// missingGate says which of the spec's gates the kubelet under test lacks, when
// there is no candidate kubelet to stand in for it.
func (r *Run) missingGate(ctx context.Context, spec Spec) string {
	if spec.Gates == nil || target.Candidate != "" {
		return ""
	}
	kubelet := r.Node().describeKubelet(ctx)
	for _, gate := range append(slices.Sorted(maps.Keys(spec.Gates)), startorder.Gate) {
		if _, known := kubelet.Gates[gate]; !known {
			return "kubelet " + kubelet.Version + " has no feature gate " + gate
		}
	}
	return ""
}

func (r *Run) lease(ctx context.Context, spec Spec) {
	if spec.Workers == 0 {
		return
	}
	pool := lease.Pool{Client: r.Client, Nodes: target.Names()}
	if r.listing.OnNode != "" {
		pool.Nodes = []string{r.listing.OnNode}
	}
	var err error
	r.grant, err = pool.Acquire(ctx, r.Namespace, spec.Workers)
	Must(err)
	for _, name := range r.grant.Nodes {
		r.Nodes = append(r.Nodes, newNode(r, name))
	}
	ginkgo.By("Leased " + strings.Join(r.grant.Nodes, ", "))
}

func (r *Run) record() {
	l := r.listing
	path := artifacts.Dir(target.Artifacts).History(l)
	Must(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	Must(err)
	r.recorder, err = recorder.New(file, history.Header{Guarantee: l.Guarantee.ID, Spec: l.Spec.Name, OnNode: l.OnNode, Namespace: r.Namespace, APIServer: r.apiServer})
	Must(err)
}

func (r *Run) close(end history.End) *history.History {
	r.closed = true
	h, err := r.recorder.Close(end)
	Must(err)
	return h
}

// require ends the spec unless its guarantee declared that it reaches this far.
func (r *Run) require(reach guarantee.Reach) {
	ginkgo.GinkgoHelper()
	if r.listing.Guarantee.Reach < reach {
		ginkgo.Fail("the spec needs the reach " + reach.String() + ", but its guarantee declares " + r.listing.Guarantee.Reach.String())
	}
}

// risk ends the spec unless it declared the hazard, and so had the user's consent to it.
func (r *Run) risk(hazard guarantee.Hazard) {
	ginkgo.GinkgoHelper()
	if hazard != "" && !slices.Contains(r.listing.Spec.Hazards, hazard) {
		ginkgo.Fail("the spec needs the hazard " + string(hazard) + ", but does not declare it")
	}
}

func (r *Run) onCleanUp(s stage, undo func(context.Context) error) {
	r.undo[s] = append(r.undo[s], undo)
}

// cleanUp ends the history of a spec that failed, saves the evidence, and then
// puts everything back. Nodes that cannot be put back are used no more.
func (r *Run) cleanUp(ctx context.Context) error {
	outcome := ginkgo.CurrentSpecReport()
	var errs error
	if !r.closed {
		if r.recorder == nil {
			r.record()
		}
		_, errs = r.recorder.Close(history.End{Aborted: strings.TrimSpace("the spec could not finish: " + outcome.Failure.Message)})
	}
	if outcome.Failed() {
		errs = errors.Join(errs, r.saveNodeLogs(ctx))
	}

	var unrestored error
	for _, steps := range r.undo {
		for _, undo := range slices.Backward(steps) {
			step, cancel := context.WithTimeout(ctx, cleanUpTimeout)
			unrestored = errors.Join(unrestored, undo(step))
			cancel()
		}
	}
	switch {
	case r.grant == nil:
	case unrestored != nil:
		errs = errors.Join(errs, r.grant.Retire(ctx, unrestored.Error()))
	default:
		errs = errors.Join(errs, r.grant.Release(ctx))
	}
	if errs = errors.Join(unrestored, errs); errs != nil {
		// Ginkgo would not fail the run for a spec that it counts as skipped.
		return errors.Join(errs, r.saveLog(report.CleanUpLog, errs.Error()))
	}
	return nil
}

func (r *Run) saveLog(name, content string) error {
	dir := artifacts.Dir(target.Artifacts).Logs(r.listing)
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), 0o644))
}

func (r *Run) saveNodeLogs(ctx context.Context) (errs error) {
	about := ""
	if target.Loan != nil {
		about = r.Namespace // The rest is other people's, and may hold their secrets.
	}
	for _, n := range r.Nodes {
		logs, err := n.inside.Logs(ctx, int(time.Since(ginkgo.CurrentSpecReport().StartTime).Seconds())+1, about)
		errs = errors.Join(errs, err, r.saveLog(n.Name+".log", logs))
	}
	return errs
}
