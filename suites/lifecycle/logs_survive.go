package lifecycle

import (
	"context"
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.logs-survive",
	Claim: "After a fault, exec works, and a container's log, its previous log and its termination message are whole. " +
		"After a kubelet restart, attach and port-forward work, and a log that has grown is rotated and goes on.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 35 * time.Second, Hazards: faults.CutsPower, Needs: history.Debugging,
	Cause: logThroughFaults,
	Judge: func(j *judge.Judge, h *history.History) {
		for turn, fault := range faults.All() {
			j.Case(fault.Name, func(c *judge.Case) {
				faults.Proven(c, h, fault.Name)
				found, want := c.Mark(fault.Name), writtenBy(turn)
				for _, what := range []string{execOutput, currentLog, previousLog, lastMessage} {
					c.Expect(found.Facts[what] == want[what], what+"-differs", c.StateAt(c.Pod(writer), found.At),
						"After the %s, the %s of pod %q is %q; expected %q.", fault.Name, what, writer, found.Facts[what], want[what])
				}
			})
		}
	},
}, streams)

const (
	writer    = "writer"
	firstLine = "first run\n"

	// The facts of each fault's mark.
	execOutput, currentLog, previousLog, lastMessage = "exec", "log", "previous-log", "termination-message"
)

// writtenBy returns what should be found after a fault. A line is written after each, and the power cut begins a new run.
func writtenBy(turn int) map[string]string {
	want := map[string]string{previousLog: firstLine, lastMessage: firstLine}
	for _, fault := range faults.All()[:turn+1] {
		if fault.Hazard == guarantee.PowerCut {
			want = map[string]string{previousLog: want[currentLog], lastMessage: want[currentLog]}
		}
		want[execOutput] = fault.Name + "\n"
		want[currentLog] += want[execOutput]
	}
	return want
}

func logThroughFaults(ctx context.Context, r *framework.Run) {
	n, restarts := r.Node(), 1
	r.Start(ctx, workload.New(writer).On(n.Name))
	_, err := write(ctx, r, firstLine)
	framework.Must(err)
	n.Exit(ctx, writer, workload.Main, 1)
	r.Need(ctx, until.Running(writer, workload.Main, restarts))
	for turn, fault := range faults.All() {
		if n.Inject(ctx, fault); fault.Hazard == guarantee.PowerCut {
			restarts++
		}
		n.Flush(ctx)
		r.Need(ctx, until.Running(writer, workload.Main, restarts))
		echoed := framework.Fact(write(ctx, r, fault.Name+"\n"))
		look := func() map[string]string {
			return map[string]string{
				execOutput: echoed, lastMessage: terminationMessage(r),
				currentLog: framework.Fact(r.Logs(ctx, writer, workload.Main, false)), previousLog: framework.Fact(r.Logs(ctx, writer, workload.Main, true)),
			}
		}
		if !n.NoteWhen(ctx, fault.Name, look, func(found map[string]string) bool { return maps.Equal(found, writtenBy(turn)) }) {
			return
		}
	}
}

// write adds a line to the container's log and to its termination message, and returns what the command echoed.
func write(ctx context.Context, r *framework.Run, line string) (string, error) {
	return r.Exec(ctx, writer, workload.Main, "sh", "-c", `printf %s "$1" | tee -a /proc/1/fd/1 `+v1.TerminationMessagePathDefault, "sh", line)
}

func terminationMessage(r *framework.Run) (message string) {
	r.View(func(h *history.History) {
		s, _ := h.Pod(writer).States.Last()
		if ended := s.Container(workload.Main).LastTerminationState.Terminated; ended != nil {
			message = ended.Message
		}
	})
	return message
}
