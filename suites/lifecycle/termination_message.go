package lifecycle

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// messages is the pod of lifecycle.spec-applied whose containers end at once.
const messages = "messages"

// endings are its containers, each with the termination message that it must have.
var endings = []struct {
	name, script, path string
	policy             v1.TerminationMessagePolicy
	want               string
}{
	{name: workload.Main, script: "echo logged; echo written >/dev/termination-log", want: "written"},
	{name: "own-path", script: "echo written >/reason; exit 1", path: "/reason", policy: v1.TerminationMessageFallbackToLogsOnError, want: "written"},
	// A container of this pod may have 2 KiB.
	{name: "long", script: "seq 1000 1380 >/dev/termination-log", want: numbersUpTo(1380)},
	{name: "falls-back", script: "echo logged; exit 1", policy: v1.TerminationMessageFallbackToLogsOnError, want: "logged"},
	{name: "succeeds", script: "echo logged", policy: v1.TerminationMessageFallbackToLogsOnError},
	{name: "file-only", script: "echo logged; exit 1"},
}

func numbersUpTo(last int) (lines string) {
	for i := 1000; i <= last; i++ {
		lines += fmt.Sprintln(i)
	}
	return strings.TrimSpace(lines)
}

// leaveMessages creates the pod, and returns what holds once it has ended.
func leaveMessages(ctx context.Context, r *framework.Run) until.Condition {
	pod := &v1.Pod{Spec: v1.PodSpec{RestartPolicy: v1.RestartPolicyNever}}
	pod.Name = messages
	for _, e := range endings {
		pod.Spec.Containers = append(pod.Spec.Containers, v1.Container{
			Name: e.name, Command: []string{"sh", "-c", e.script}, TerminationMessagePath: e.path, TerminationMessagePolicy: e.policy,
		})
	}
	r.Create(ctx, workload.From(pod).On(r.Node().Name))
	return until.Terminal(messages)
}

func judgeMessages(j *judge.Judge) {
	j.Case(messages, func(c *judge.Case) {
		s := c.StateAt(c.Pod(messages), c.Mark(refusedMark).At)
		for _, e := range endings {
			ended := s.Container(e.name).State.Terminated
			c.Given(ended != nil, "container %q has not ended", e.name)
			c.Expect(strings.TrimSpace(ended.Message) == e.want, "wrong-message", s,
				"Container %q has a termination message of %d bytes that begins %.40q; expected %d and %.40q.", e.name, len(strings.TrimSpace(ended.Message)), ended.Message, len(e.want), e.want)
		}
	})
}
