package differential

import (
	"context"
	"maps"
	"slices"
	"sort"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/kubernetes/pkg/kubelet/util/sliceutils"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/podproof/podproof/reference/admission"
)

// An answer is the status that admission gives a pod; it is empty if admitted.
type answer struct{ Reason, Message string }

// kubeletAnswers drives the kubelet's own sorter and admission handler as its
// HandlePodAdditions does, and returns the answers by pod name.
func (c *trial) kubeletAnswers(node *v1.Node, held, batch []*v1.Pod) map[string]answer {
	handler := lifecycle.NewPredicateAdmitHandler(
		func(context.Context, bool) (*v1.Node, error) { return node, nil },
		lifecycle.NewAdmissionFailureHandlerStub(),
		func(*framework.NodeInfo, *lifecycle.PodAdmitAttributes) error { return nil },
	)
	active, queue := c.live(held), c.live(batch)
	sort.Sort(sliceutils.PodsByCreationTime(queue))

	answers := map[string]answer{}
	for _, pod := range queue {
		result := handler.Admit(c.t.Context(), &lifecycle.PodAdmitAttributes{Pod: pod, OtherPods: active, Operation: lifecycle.AddOperation})
		if result.Admit {
			active = append(active, pod)
			answers[pod.Name] = answer{}
		} else {
			answers[pod.Name] = answer{result.Reason, "Pod was rejected: " + result.Message}
		}
	}
	return answers
}

// live returns the stored form of the pods that are not terminal.
func (c *trial) live(pods []*v1.Pod) []*v1.Pod {
	var live []*v1.Pod
	for _, pod := range pods {
		if !podutil.IsPodTerminal(pod) {
			live = append(live, c.stored(pod))
		}
	}
	return live
}

func answersOf(o admission.Outcome) map[string]answer {
	answers := map[string]answer{}
	for _, pod := range o.Admitted {
		answers[pod.Name] = answer{}
	}
	for _, r := range o.Rejected {
		answers[r.Pod.Name] = answer{r.Reason, r.Message}
	}
	return answers
}

func TestKubeletAdmission(t *testing.T) {
	branches := []string{
		"admitted", "NodePorts", "OutOfpods", "OutOfcpu", "OutOfmemory", "OutOfephemeral-storage", "OutOf" + string(hugePages), "OutOf" + string(gpu),
		"admitted with an unlisted resource", "terminal pod", "tie that matters",
	}
	run(t, branches, func(c *trial) {
		node := c.node()
		held, batch := c.boundPods("held", 3, node), c.boundPods("new", 5, node)
		tied := c.oneIn(3)
		for i, second := range c.Perm(len(batch)) {
			if tied {
				second /= 3
			}
			batch[i].CreationTimestamp = metav1.Unix(int64(second), 0)
		}

		want := c.kubeletAnswers(node, held, batch)
		outcomes, err := admission.Batch(admission.Node{Allocatable: node.Status.Allocatable, Pods: held}, batch, admission.ByCreationTime)
		if err != nil {
			c.disagree(err.Error(), want, node, held, batch)
		}
		var got []map[string]answer
		for _, o := range outcomes {
			got = append(got, answersOf(o))
		}
		// With ties, the amount in use that a message quotes is one of several.
		same := func(a, b answer) bool { return a == b || (tied && a.Reason == b.Reason) }
		if !slices.ContainsFunc(got, func(answers map[string]answer) bool { return maps.EqualFunc(answers, want, same) }) {
			c.disagree(got, want, node, held, batch)
		}
		// Without them, outcomes may differ in a reason but not in who runs.
		for _, o := range outcomes {
			if !tied && !slices.Equal(o.Admitted, outcomes[0].Admitted) {
				c.disagree(got, want, node, held, batch)
			}
		}

		c.reach("terminal pod", len(want) < len(batch))
		c.reach("tie that matters", !slices.Equal(outcomes[0].Admitted, outcomes[len(outcomes)-1].Admitted))
		_, listed := node.Status.Allocatable[fpga]
		for _, pod := range batch {
			a, answered := want[pod.Name]
			_, asks := pod.Spec.Containers[0].Resources.Limits[fpga]
			c.reach(a.Reason, a.Reason != "")
			c.reach("admitted", answered && a.Reason == "")
			c.reach("admitted with an unlisted resource", answered && a.Reason == "" && asks && !listed)
		}
	})
}
