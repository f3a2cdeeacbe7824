package framework

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	e2e "k8s.io/kubernetes/test/e2e/framework"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/lease"
	"github.com/podproof/podproof/internal/harness/recorder"
	"github.com/podproof/podproof/internal/harness/testbed"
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
	// undo holds what to put back at each phase of cleaning up.
	undo          [cleanUpPhases][]func(context.Context) error
	watchesOwners bool
	barriers      int
	// checked is when the last barrier for what is overdue began, and checking is set while one is under way.
	checked              time.Time
	checking, awaitedDue bool
	// unmet is the condition of the wait that ended the spec, if one did.
	unmet string
	// kubeletLost is set if a kubelet cannot start or stays unready, and so cannot remove its pods.
	kubeletLost bool
	// counted are the nodes whose kubelets have counters.
	counted []*Node
	// ports maps the host ports that the spec asks for to those that it gets.
	ports map[int32]int32
}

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
	r := &Run{Config: f.ClientConfig(), Namespace: f.Namespace.Name, listing: l, ports: map[int32]int32{}}
	r.Config.Wrap(r.recordDeletions)
	typed := rest.CopyConfig(r.Config)
	typed.ContentType, typed.AcceptContentTypes = runtime.ContentTypeProtobuf, ""
	r.Client = kubernetes.NewForConfigOrDie(typed)
	r.apiServer = describeAPIServer(ctx, r.Client)
	ginkgo.DeferCleanup(r.cleanUp)
	why := r.leaseIfApplicable(ctx, spec)
	r.record()
	if why == "" {
		why = r.surveyNodes(ctx, spec)
	}
	if why != "" {
		return r.close(history.End{NotApplicable: why})
	}

	Must(r.recorder.WatchPods(ctx, r.Client, r.Namespace))
	r.onCleanUp(removePods, r.removePods)
	for _, n := range r.Nodes {
		n.mutate(ctx)
		n.prepare(ctx, spec)
		n.startCounting(ctx)
	}
	spec.Cause(ctx, r)
	if !r.awaitedDue {
		r.AwaitDue(ctx, dueAlready)
	}
	r.sync(ctx)
	if r.faulted() {
		r.notePanics(ctx)
	}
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
	if spec.Gates != nil {
		Must(awaitCandidate(ctx))
	}
	r.lease(ctx, spec)
	return r.missingGate(ctx, spec)
}

// surveyNodes describes the spec's workers, and says why the spec does not apply to them, or "".
func (r *Run) surveyNodes(ctx context.Context, spec Spec) string {
	for _, n := range r.Nodes {
		n.survey(ctx)
	}
	if spec.Needs != "" {
		if why := r.Node().lacks(ctx, spec.Needs); why != "" {
			return why
		}
	}
	if spec.UnlessNode == nil {
		return ""
	}
	return spec.UnlessNode(ctx, r.Node())
}

func (r *Run) lease(ctx context.Context, spec Spec) {
	if spec.Workers == 0 {
		return
	}
	pool := lease.Pool{Client: r.Client, Nodes: target.Names()}
	if r.listing.OnNode != "" {
		pool.Nodes = []string{r.listing.OnNode}
	}
	for r.grant == nil {
		grant, err := pool.Acquire(ctx, r.Namespace, spec.Workers)
		Must(err)
		r.grant, r.Nodes = grant, nil
		for _, name := range grant.Nodes {
			r.Nodes = append(r.Nodes, newNode(r, name))
		}
		// A worker that died while it was idle would otherwise fail one spec after another.
		if dead := r.deadNodes(ctx); len(dead) > 0 {
			r.grant, r.Nodes = nil, nil
			Must(grant.RetireSome(ctx, dead))
		}
	}
	ginkgo.By("Leased " + strings.Join(r.grant.Nodes, ", "))
}

// deadNodes returns, by name, why the spec's nodes that are dead count as dead.
func (r *Run) deadNodes(ctx context.Context) map[string]string {
	dead := map[string]string{}
	for _, n := range r.Nodes {
		asking, cancel := context.WithTimeout(ctx, scaled(outcomeTimeout))
		if _, err := n.inside.Run(asking, "true"); err != nil && ctx.Err() == nil {
			dead[n.Name] = err.Error()
		}
		cancel()
	}
	return dead
}

func (r *Run) record() {
	l := r.listing
	path := artifacts.Dir(target.Artifacts).History(l)
	Must(os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	Must(err)
	header := history.Header{Guarantee: l.Guarantee.ID, Spec: l.Spec.Name, OnNode: l.OnNode, Namespace: r.Namespace, APIServer: r.apiServer}
	if r.grant != nil {
		header.Nodes = r.grant.Nodes
	}
	r.recorder, err = recorder.New(file, header)
	Must(err)
	r.recorder.Hide(target.Secrets)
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
	if hazard != "" && !target.Allows(hazard) {
		ginkgo.Fail(withoutConsent(hazard))
	}
}
