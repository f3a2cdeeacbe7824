// Package daemonset checks when a daemon pod fits on a node, against the
// reference's answer.
package daemonset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

const port = 8080

// A need is something that a daemon and another pod can both want.
type need struct {
	name string
	// of returns the option that asks for so much of it that two do not fit.
	of func(*framework.Node) workload.Option
}

var (
	cpu       = need{"cpu", func(n *framework.Node) workload.Option { return workload.Requests(n.Most(v1.ResourceCPU)) }}
	memory    = need{"memory", func(n *framework.Node) workload.Option { return workload.Requests(n.Most(v1.ResourceMemory)) }}
	hostPort  = need{"port", func(*framework.Node) workload.Option { return workload.HostPort(port) }}
	needs     = []need{cpu, memory, hostPort}
	needNames = []string{cpu.name, memory.name, hostPort.name}
)

// blocker describes a pod that takes every need on a node.
func blocker(n *framework.Node, options ...workload.Option) *workload.Pod {
	options = append(options, workload.Requests(n.Most(v1.ResourceCPU, v1.ResourceMemory)), workload.HostPort(port))
	return workload.New("blocker", options...).On(n.Name).Once()
}

// createDaemons creates a DaemonSet for each need, named after it.
func createDaemons(ctx context.Context, r *framework.Run, needs ...need) {
	for _, need := range needs {
		createDaemon(ctx, r, workload.New(need.name, need.of(r.Node())))
	}
}

// createDaemon creates a DaemonSet for the spec's first node alone.
func createDaemon(ctx context.Context, r *framework.Run, pod *workload.Pod) {
	createDaemonAsDescribed(ctx, r, pod.ScheduledTo(r.Node().Name))
}

func createDaemonAsDescribed(ctx context.Context, r *framework.Run, pod *workload.Pod) {
	template := r.Template(pod)
	framework.CreateOwner(ctx, r, r.Client.AppsV1().DaemonSets(r.Namespace), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name()},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
}

func daemonPods(h *history.History, daemon string, at history.Moment) history.States {
	return h.PodsAt(at).Where(func(s history.State) bool { return s.Labels[framework.OwnerLabel] == daemon })
}

// failedScheduling returns the messages of the scheduler's events for a pod.
func failedScheduling(h *history.History, pod string) string {
	var messages []string
	for _, e := range h.Events {
		if e.Name == pod && e.Reason == "FailedScheduling" {
			messages = append(messages, e.Message)
		}
	}
	return strings.Join(messages, " ")
}

// each holds when every daemon has a pod that matches.
func each(what string, daemons []string, match func(*history.History, history.State) bool) until.Condition {
	return until.That(fmt.Sprintf("the pods of %v are %s", daemons, what), func(h *history.History) bool {
		return !slices.ContainsFunc(daemons, func(daemon string) bool {
			_, found := daemonPods(h, daemon, h.Last).First(func(s history.State) bool { return match(h, s) })
			return !found
		})
	})
}

func running(h *history.History, s history.State) bool {
	return until.Ready(s.Name).Met(h)
}

func allRunning(daemons ...string) until.Condition {
	return each("running", daemons, running)
}

func allAnswered(daemons ...string) until.Condition {
	return each("placed or refused", daemons, func(h *history.History, s history.State) bool {
		return s.Spec.NodeName != "" || unschedulable(s) && failedScheduling(h, s.Name) != ""
	})
}

func unschedulable(s history.State) bool {
	return s.Condition(v1.PodScheduled).Reason == v1.PodReasonUnschedulable
}
