package existing

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/harness/agent"
	"github.com/podproof/podproof/internal/harness/lease"
	"github.com/podproof/podproof/internal/harness/testbed"
)

const (
	surveyTimeout = 2 * time.Minute
	// launchTimeout allows for pulling the image.
	launchTimeout = 3 * time.Minute
	// returnTimeout bounds each half of giving a cluster back: its nodes, and its objects.
	returnTimeout = 2 * time.Minute
)

// runNamespace matches the namespaces of any run.
var runNamespace = regexp.MustCompile(`^podproof-[a-z2-7]{6}-`)

func prefixOf(run string) string {
	return "podproof-" + run + "-"
}

// Cluster is an existing cluster, and the part of it that one run may use.
type Cluster struct {
	Connection
	Version string
	Target  testbed.Target

	// agents are those that were started, and stopBeating is set once anything was made.
	agents      []agent.Agent
	stopBeating context.CancelFunc
}

// Survey checks the permissions and chooses the nodes. It changes nothing.
// A choice of nodes that the user must mend is a usage error.
func Survey(ctx context.Context, connection Connection, o Options) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	if err := checkPermissions(ctx, connection.Client, o); err != nil {
		return nil, fmt.Errorf("context %q: %w", connection.Context, err)
	}
	inventory, err := takeInventory(ctx, connection.Client)
	if err != nil {
		return nil, err
	}
	nodes, err := inventory.choose(o)
	if err != nil {
		return nil, err
	}
	run := strings.ToLower(rand.Text()[:6])
	target := testbed.Target{
		Kubeconfig: connection.Kubeconfig, Prefix: prefixOf(run), Workers: map[string]testbed.Worker{},
		Existing: &testbed.Existing{
			Run: run, Disrupt: o.DisruptNodes != "", Allowed: o.hazards(), Occupied: o.allows(occupied), Drivers: o.allows(drivers), OtherObjects: o.allows(otherObjects),
			NonPreemptingClass: prefixOf(run) + "non-preempting", RebootCommand: o.RebootCommand,
		},
	}
	for _, node := range nodes {
		target.Workers[node.Name] = testbed.Worker{Taints: inventory.standingTaints(node)}
	}
	target.Image, err = Busybox(o.ImageMirror)
	if o.ImageMirror == "" && !slices.ContainsFunc(nodes, lacksLocalImage) {
		target.Image = testbed.LocalBusybox
	}
	return &Cluster{Connection: connection, Version: inventory.version, Target: target}, err
}

// lacksLocalImage reports whether a node is of another image than podproof's, which carries a busybox.
func lacksLocalImage(node v1.Node) bool {
	return !slices.ContainsFunc(node.Status.Images, func(i v1.ContainerImage) bool { return slices.Contains(i.Names, testbed.LocalBusybox) })
}

func (c *Cluster) base() agent.Base {
	return agent.Base{Client: c.Client, Prefix: c.Target.Prefix}
}

// evictable returns the nodes on which a spec may set a NoExecute taint.
func (c *Cluster) evictable() []string {
	if !slices.Contains(c.Target.Existing.Allowed, guarantee.Eviction) {
		return nil
	}
	return c.Target.Names()
}

// SetUp starts an agent on each node. One that cannot be driven is an error if
// the user named it, and is otherwise left out. Call TearDown whatever comes of it.
func (c *Cluster) SetUp(ctx context.Context, log *progress.Log) error {
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stopBeating = stop
	if err := c.base().Open(ctx, map[string]string{testbed.RunLabel: c.Target.Existing.Run}); err != nil {
		return err
	}
	go c.base().Beat(beating)
	if nodes := c.evictable(); len(nodes) > 0 {
		if err := c.base().LetUntaint(ctx, nodes); err != nil {
			log.Printf("If this run is killed, its taints stay until `podproof clean --kubeconfig FILE`, because the agents cannot be given a role: %v", err)
		}
	}
	_, err := c.Client.SchedulingV1().PriorityClasses().Create(ctx, &schedulingv1.PriorityClass{
		ObjectMeta:       metav1.ObjectMeta{Name: c.Target.Existing.NonPreemptingClass, Labels: map[string]string{testbed.RunLabel: c.Target.Existing.Run}},
		PreemptionPolicy: new(v1.PreemptNever),
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}

	var agents []agent.Agent
	for _, name := range c.Target.Names() {
		agents = append(agents, agent.Agent{Base: c.base(), Node: name})
	}
	var failures error
	for i, err := range onEach(agents, func(a agent.Agent) error { return c.launch(ctx, a) }) {
		if err == nil {
			c.agents = append(c.agents, agents[i])
			continue
		}
		delete(c.Target.Workers, agents[i].Node)
		failures = errors.Join(failures, fmt.Errorf("node %s cannot be driven: %w", agents[i].Node, err))
	}
	if failures == nil || c.Target.Existing.Disrupt || len(c.agents) == 0 {
		return failures
	}
	log.Printf("Going on without some nodes:\n%v", failures)
	return nil
}

// launch waits its turn, so that its pod does not land in the middle of another run's spec.
func (c *Cluster) launch(ctx context.Context, a agent.Agent) error {
	// This may have to compile the witness, so it has neither the lease nor the time limit.
	if err := a.Supply(ctx); err != nil {
		return err
	}
	grant, err := lease.Pool{Client: c.Client, Nodes: []string{a.Node}}.Acquire(ctx, a.Namespace(), 1)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, launchTimeout)
	defer cancel()
	return errors.Join(a.Launch(bounded, c.Target.Image, c.Target.Existing.Disrupt), grant.Release(context.WithoutCancel(ctx)))
}

// TearDown removes all that the run made, on the nodes and in the API, even if ctx has ended.
func (c *Cluster) TearDown(ctx context.Context) error {
	if c.stopBeating == nil {
		return nil
	}
	c.stopBeating()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), returnTimeout)
	defer cancel()
	errs := onEach(c.agents, func(a agent.Agent) error {
		if err := a.Leave(leaving); err != nil {
			return fmt.Errorf("putting node %s back: %w", a.Node, err)
		}
		return nil
	})
	return errors.Join(errors.Join(errs...), sweep(context.WithoutCancel(ctx), c.Client, c.Target.Existing.Run))
}

// onEach works on all the agents at once, and returns what came of each.
func onEach(agents []agent.Agent, work func(agent.Agent) error) []error {
	errs := make([]error, len(agents))
	var running sync.WaitGroup
	for i, a := range agents {
		running.Go(func() { errs[i] = work(a) })
	}
	running.Wait()
	return errs
}
