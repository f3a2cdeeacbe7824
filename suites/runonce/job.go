// Package runonce checks that finished work does not run twice when a node
// fails. The journal is the witness of how often it ran.
package runonce

import (
	"context"
	"fmt"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

func createJob(ctx context.Context, r *framework.Run, pod *workload.Pod, spec batchv1.JobSpec) {
	spec.Template = r.Template(pod)
	framework.CreateOwner(ctx, r, r.Client.BatchV1().Jobs(r.Namespace), &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: pod.Name()}, Spec: spec})
}

// jobAt returns the status that the spec's one Job had at a moment.
func jobAt(h *history.History, at history.Moment) (status batchv1.JobStatus) {
	for _, owner := range h.Owners {
		if owner.Job != nil && !at.Before(owner.At) {
			status = owner.Job.Status
		}
	}
	return status
}

func jobHas(what string, match func(batchv1.JobStatus) bool) until.Condition {
	return until.That("the Job has "+what, func(h *history.History) bool { return match(jobAt(h, h.Last)) })
}

// indexJournal returns the journal of every pod that an index has had.
func indexJournal(h *history.History, index int) history.Journal {
	return h.Journal.Where(func(e history.Entry) bool {
		state, ok := h.Pod(e.Pod).States.Last()
		return ok && state.Annotations[batchv1.JobCompletionIndexAnnotation] == strconv.Itoa(index)
	})
}

func startsOn(h *history.History, index int, node string) history.Journal {
	return indexJournal(h, index).Did(history.Start).Where(func(e history.Entry) bool { return e.Node == node })
}

func indexRuns(index int, node string) until.Condition {
	return until.That(fmt.Sprintf("index %d has started on %s", index, node), func(h *history.History) bool { return len(startsOn(h, index, node)) > 0 })
}

// finish makes the pod that an index has on a node succeed.
func finish(ctx context.Context, r *framework.Run, n *framework.Node, index int) {
	var pod string
	r.View(func(h *history.History) { pod = startsOn(h, index, n.Name)[0].Pod })
	n.Exit(ctx, pod, workload.Main, 0)
}
