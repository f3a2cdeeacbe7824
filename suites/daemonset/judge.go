package daemonset

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/reference/daemonfit"
)

// question is a daemon and the cluster at one moment, as the reference takes them.
type question struct {
	daemon *appsv1.DaemonSet
	node   *v1.Node
	// others are the pods that the daemon does not own.
	others []*v1.Pod
	at     history.Moment
}

func ask(c *judge.Case, h *history.History, daemon string, at history.Moment) question {
	q := question{at: at}
	for _, owner := range h.Owners {
		if owner.DaemonSet != nil && owner.DaemonSet.Name == daemon && !at.Before(owner.At) {
			q.daemon = owner.DaemonSet
		}
	}
	c.Given(q.daemon != nil, "DaemonSet %q was not recorded", daemon)
	c.Given(len(h.Kubelets) > 0, "the spec's first node was not recorded")
	node := c.Node(h.Kubelets[0].Node, at)
	q.node = &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Status: v1.NodeStatus{Allocatable: node.Allocatable}}
	q.others = h.PodsAt(at).Where(func(s history.State) bool { return s.Labels[framework.OwnerLabel] != daemon }).Objects()
	return q
}

// givenBlockedIf ends the case unless the daemon would not fit, were the
// blocker changed so. Without that, a daemon that runs shows nothing.
func (q question) givenBlockedIf(c *judge.Case, change func(*v1.Pod)) {
	changed := c.StateAt(c.Pod("blocker"), q.at).DeepCopy()
	change(changed)
	c.Given(!daemonfit.Fit(q.daemon, q.node, []*v1.Pod{changed}, daemonfit.Today).Fits, "the blocker could never have blocked the daemon")
}

// expect compares the cluster's answer with the reference's, given that the
// reference's is the one that the case is about.
func (q question) expect(c *judge.Case, h *history.History, fits bool) {
	verdict := daemonfit.Fit(q.daemon, q.node, q.others, daemonfit.Today)
	c.Given(verdict.Fits == fits, "the reference says that fits=%t, so the case is not the one intended", verdict.Fits)
	pods := daemonPods(h, q.daemon.Name, q.at)
	if !c.Expect(len(pods) == 1, "wrong-pod-count", judge.At(q.at), "DaemonSet %q has %d pods for its one node.", q.daemon.Name, len(pods)) {
		return
	}
	pod := pods[0]
	started := len(h.Pod(pod.Name).Journal.Before(q.at).Did(history.Start)) > 0
	if verdict.Fits {
		c.Expect(pod.Ready() && started && pod.Spec.NodeName == q.node.Name, "not-running", pod,
			"Pod %q fits, but is %s: %s%s", pod.Name, pod.Status.Phase, pod.Status.Message, pod.Condition(v1.PodScheduled).Message)
		return
	}
	// Where the 2016 controller sent FailedPlacement, today's scheduler sends FailedScheduling.
	if !c.Expect(pod.Spec.NodeName == "" && !started && unschedulable(pod), "not-blocked", pod,
		"Pod %q does not fit (%s), but is not Unschedulable.", pod.Name, verdict.Event.Message) {
		return
	}
	for _, cause := range verdict.SchedulerCauses() {
		// An event may be lost, and the pod's condition has the same words.
		said := strings.TrimSpace(failedScheduling(h, pod.Name) + " " + pod.Condition(v1.PodScheduled).Message)
		c.Expect(strings.Contains(said, cause), "cause-not-given", pod, "Neither the events nor the condition of pod %q say %q; they say %q.", pod.Name, cause, said)
	}
}

// eachNeed judges the daemons of createDaemons, with a case for each.
func eachNeed(check func(c *judge.Case, h *history.History, daemon string)) judge.Func {
	return func(j *judge.Judge, h *history.History) {
		for _, daemon := range needNames {
			j.Case(daemon, func(c *judge.Case) { check(c, h, daemon) })
		}
	}
}
