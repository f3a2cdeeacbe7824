package runonce

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

const completions = 4

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "runonce.job-completes",
	Claim:        "A Job whose pods succeed runs its work as many times as its completions, and no more, and is then Complete.",
	ControlPlane: true,
}, framework.Spec{
	Name: "two-at-a-time", Workers: 1,
	Cause: func(ctx context.Context, r *framework.Run) {
		createJob(ctx, r, workload.New("job", workload.Runs(0)).ScheduledTo(r.Node().Name).Once(),
			batchv1.JobSpec{Completions: new(int32(completions)), Parallelism: new(int32(2))})
		r.Await(ctx, jobHas("completed", func(s batchv1.JobStatus) bool { return slices.ContainsFunc(s.Conditions, complete) }))
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("job", func(c *judge.Case) {
			c.Given(len(h.Owners) > 0, "the Job was not recorded")
			status, end := jobAt(h, h.Last), judge.At(h.Last)
			if i := slices.IndexFunc(status.Conditions, complete); c.Expect(i >= 0, "incomplete", end, "The Job is not Complete, with %d pods succeeded.", status.Succeeded) {
				reason := status.Conditions[i].Reason
				c.Expect(reason == batchv1.JobReasonCompletionsReached || !h.APIServer.AtLeast("1.31"), "wrong-reason", end, "The Job is Complete with reason %q.", reason)
			}
			succeeded := h.PodsAt(h.Last).Where(func(s history.State) bool { return s.Status.Phase == v1.PodSucceeded })
			runs := h.Journal.Starts(workload.Main)
			c.Expect(status.Succeeded == completions && len(succeeded) == completions && runs == completions, "wrong-number-of-runs", end,
				"The Job has %d completions, but counts %d, has %d Succeeded pods, and ran %d times.", completions, status.Succeeded, len(succeeded), runs)
		})
	},
})

func complete(c batchv1.JobCondition) bool {
	return c.Type == batchv1.JobComplete && c.Status == v1.ConditionTrue
}
