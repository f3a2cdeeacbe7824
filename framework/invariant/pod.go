package invariant

import (
	"iter"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/history"
)

// pod is what is remembered of a pod.
type pod struct {
	name string
	node *node
	// plan is nil until the API has shown the pod. Its journal may come first.
	plan       *plan
	containers []*container
	// namesake is set when an earlier pod had this name. Journals and events go
	// by name, so only the API can speak for it.
	namesake        bool
	faultsAtArrival int

	inAPI, gone, mirror bool
	uid                 types.UID
	phase               v1.PodPhase
	startTime           time.Time
	qosClass            v1.PodQOSClass
	generation          int64
	observed            int64
	stamps              []stamp
	// raised is when the generation last rose, and synced when the latest
	// generation that the kubelet has reported did.
	raised, synced history.Moment
	// outcome is its first terminal phase, ended is when that came, and abandoned
	// is set if the control plane wrote it.
	outcome   v1.PodPhase
	ended     history.Moment
	abandoned bool
	// doomed is set once it is deleted, evicted, preempted or rejected, and
	// rejected for the last of those.
	doomed, rejected bool
	// sandboxLost is when the kubelet last said that it needs a new sandbox.
	sandboxLost history.Moment
	// claiming is set while it is among its node's claimants.
	claiming bool

	debts  []debt
	debtor bool
}

// stamp is a condition's observed generation.
type stamp struct {
	condition  v1.PodConditionType
	generation int64
}

// succeed forgets a pod whose name a new one has taken.
func (p *pod) succeed() {
	p.release()
	*p = pod{name: p.name, node: &node{}, plan: p.plan, namesake: true, debtor: p.debtor}
}

func (p *pod) container(name string) *container {
	for _, k := range p.containers {
		if k.name == name {
			return k
		}
	}
	p.containers = append(p.containers, &container{name: name, faultsAtSign: p.faultsAtArrival})
	return p.containers[len(p.containers)-1]
}

// statuses returns the status of each container of the plan, with what is remembered of it.
func (p *pod) statuses(s history.State) iter.Seq2[*v1.ContainerStatus, *container] {
	return func(yield func(*v1.ContainerStatus, *container) bool) {
		for _, list := range [...][]v1.ContainerStatus{s.Status.InitContainerStatuses, s.Status.ContainerStatuses} {
			for i := range list {
				if p.plan.step(list[i].Name) != nil && !yield(&list[i], p.container(list[i].Name)) {
					return
				}
			}
		}
	}
}

func (p *pod) terminal() bool {
	return p.phase == v1.PodSucceeded || p.phase == v1.PodFailed
}

// disturbed reports whether the pod's node has had a fault while the pod was there.
func (p *pod) disturbed() bool {
	return p.node.faults > p.faultsAtArrival || p.node.inForce > 0
}

func (p *pod) applySpec(spec *v1.PodSpec, now history.Moment) {
	before := p.plan
	p.plan = newPlan(spec)
	for _, s := range p.plan.steps {
		if was := before.step(s.name); was != nil && p.inAPI && was.shape != s.shape {
			p.container(s.name).reshaped = now
		}
	}
}

func (p *pod) applyStatus(s history.State) {
	if s.Terminal() && p.outcome == "" {
		p.outcome, p.ended, p.abandoned = s.Status.Phase, s.At, abandoned(s)
	}
	if s.Generation > p.generation {
		p.raised = s.At
	}
	if s.Generation > 0 && s.Status.ObservedGeneration == s.Generation {
		p.synced = p.raised
	}
	p.inAPI, p.gone, p.mirror, p.uid, p.phase = true, s.Deleted, s.Mirror(), s.UID, s.Status.Phase
	p.generation, p.observed, p.stamps = s.Generation, s.Status.ObservedGeneration, p.stamps[:0]
	for _, condition := range s.Status.Conditions {
		p.stamps = append(p.stamps, stamp{condition.Type, condition.ObservedGeneration})
	}
	if s.Status.StartTime != nil {
		p.startTime = s.Status.StartTime.Time
	}
	if s.Status.QOSClass != "" {
		p.qosClass = s.Status.QOSClass
	}
	// The kubelet's refusal of a running pod first shows as a status with nothing in it.
	wiped := len(s.Status.ContainerStatuses) == 0 && slices.ContainsFunc(p.containers, func(k *container) bool { return k.id != "" })
	p.rejected = p.rejected || wiped || isRejection(s.Status.Reason)
	// Of the writers of DisruptionTarget, only the kubelet kills without a deletion.
	p.doomed = p.doomed || p.rejected || s.Deleted || s.DeletionTimestamp != nil || s.Terminal() && s.Status.Reason != "" ||
		p.abandoned || s.Condition(v1.DisruptionTarget).Reason == v1.PodReasonTerminationByKubelet
	for status, k := range p.statuses(s) {
		k.applyStatus(status, p.node, s.At)
	}
}

func (p *pod) applyEvent(e *history.Event, now history.Moment) {
	switch {
	case isRejection(e.Reason):
		p.rejected, p.doomed = true, true
	case e.Reason == "Evicted", e.Reason == "Preempting":
		p.doomed = true
	case e.Reason == "SandboxChanged":
		p.sandboxLost = now
	case e.Reason == "Failed":
		// The event does not say which container could not be created or started.
		for _, k := range p.containers {
			k.miscounted = true
		}
	case e.Reason == "Killing" && strings.Contains(e.Message, " probe"):
		if name := killed(e); p.plan.step(name) != nil {
			p.container(name).probeKilled = now
		}
	}
}

// killed returns the container that a Killing event is about. Its message is
// "Stopping container main" or "Container main failed liveness probe, ...".
func killed(e *history.Event) string {
	_, rest, _ := strings.Cut(strings.ToLower(e.Message), "container ")
	name, _, _ := strings.Cut(rest, " ")
	return name
}

// abandoned reports whether the control plane failed the pod without its kubelet.
func abandoned(s history.State) bool {
	return s.Status.Phase == v1.PodFailed && s.Condition(v1.DisruptionTarget).Reason == "DeletionByPodGC"
}

// isRejection reports whether a reason is one with which a kubelet refuses a pod.
func isRejection(reason string) bool {
	return strings.HasPrefix(reason, "OutOf") || slices.Contains([]string{
		"NodeAffinity", "NodePorts", "NodeName", "TaintToleration", "NodeShutdown", "UnexpectedAdmissionError", "TopologyAffinityError",
	}, reason)
}
