package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"k8s.io/client-go/util/exec"
	"k8s.io/kubernetes/pkg/kubelet/util/ioutils"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/internal/scenario"
)

// maxOutput is the most that a command may print on each stream.
const maxOutput = 256 << 10

func (t *trial) exec(ctx context.Context, e *scenario.Exec) {
	t.assertions++
	t.flush(ctx)
	var words []string
	for _, word := range e.Command {
		words = append(words, t.secrets.Text(word)) // Quoting may change a value.
	}
	facts := map[string]string{"pod": e.Name, "command": command.Line(words...), want + "exitCode": strconv.Itoa(int(e.ExitCode)), want + "contains": string(e.Contains)}
	if e.Output != nil {
		facts[want+"output"] = strings.TrimSpace(string(*e.Output))
	}
	if pod, running := t.runningPod(e.Pods); running {
		facts["pod"] = pod.Name
		t.runCommand(ctx, e, facts)
	} else {
		facts["failure"] = fmt.Sprintf("container %q was not running", e.Container)
	}
	compareUnmasked(facts, t.secrets)
	name := fmt.Sprint(guarantee.ExecCase, t.assertions)
	t.Note(ctx, name, facts)
	t.flushed = false
	t.View(func(h *history.History) {
		mark, _ := h.Mark(name)
		symptom, _ := execMismatch(mark.Facts)
		t.missed = symptom != ""
	})
}

// runningPod returns the first that has the container running.
func (t *trial) runningPod(p scenario.Pods) (pod history.State, found bool) {
	t.View(func(h *history.History) {
		pod, found = h.PodsAt(h.Last).First(func(s history.State) bool {
			named := s.Name == p.Name
			if cmp.Or(p.Kind, "Pod") != "Pod" {
				named = application.WorkloadOf(h, s) == p.Kind+" "+p.Name && s.DeletionTimestamp == nil
			}
			return named && s.Container(p.Container).State.Running != nil
		})
	})
	return pod, found
}

// runCommand ends the spec if the command could not be sent, which says nothing of the pod.
func (t *trial) runCommand(ctx context.Context, e *scenario.Exec, facts map[string]string) {
	bounded, cancel := context.WithTimeout(ctx, e.Limit())
	defer cancel()
	var stdout, stderr lockedBuffer
	err := t.ExecInto(bounded, facts["pod"], e.Container, ioutils.LimitWriter(&stdout, maxOutput+1), ioutils.LimitWriter(&stderr, maxOutput+1), e.Command...)
	facts["output"], facts["stderr"], facts["exitCode"] = strings.TrimSpace(stdout.String()), strings.TrimSpace(stderr.String()), "0"
	switch exit, exited := errors.AsType[exec.CodeExitError](err); {
	case max(len(stdout.String()), len(stderr.String())) > maxOutput:
		framework.Must(fmt.Errorf("%s printed more than the limit of %d KiB", facts["command"], maxOutput>>10))
	case exited:
		facts["exitCode"] = strconv.Itoa(exit.Code)
	case err != nil && bounded.Err() != nil && ctx.Err() == nil:
		facts["failure"] = "it had not ended after " + e.Limit().String()
	case err != nil:
		framework.Must(fmt.Errorf("running %s in pod %s: %w", facts["command"], facts["pod"], err))
	}
}

// lockedBuffer may still be written to after a command has been given up.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// outputFits names the fact that is "yes" or "no" where masking hides whether a command printed what was expected.
const outputFits = "outputFits"

func compareUnmasked(facts map[string]string, secrets mask.Values) {
	if all := strings.Join([]string{facts["output"], facts["stderr"], facts[want+"output"], facts[want+"contains"]}, "\n"); secrets.Text(all) != all {
		facts[outputFits] = map[bool]string{true: "yes", false: "no"}[outputMismatch(facts) == ""]
	}
}

func printed(facts map[string]string) string {
	return strings.TrimSpace(facts["output"] + "\n" + facts["stderr"])
}

func outputMismatch(facts map[string]string) string {
	if output, exact := facts[want+"output"]; exact && facts["output"] != output {
		return fmt.Sprintf("was expected to print %.300q, and printed %.300q", output, facts["output"])
	}
	if !strings.Contains(printed(facts), facts[want+"contains"]) {
		return fmt.Sprintf("was expected to print something with %.300q, and printed %.300q", facts[want+"contains"], printed(facts))
	}
	return ""
}

func execMismatch(facts map[string]string) (symptom, how string) {
	switch how = outputMismatch(facts); {
	case facts["failure"] != "":
		return "not-run", "was expected to run, and " + facts["failure"]
	case facts["exitCode"] != facts[want+"exitCode"]:
		return "other-exit-code", fmt.Sprintf("was expected to exit %s, and exited %s after it printed %.300q", facts[want+"exitCode"], facts["exitCode"], printed(facts))
	case facts[outputFits] == "no", facts[outputFits] == "" && how != "":
		return "other-output", cmp.Or(how, fmt.Sprintf("printed %.300q, with another value of the Secret than was expected", printed(facts)))
	}
	return "", ""
}

// inPod is a Witness for a moment in a pod's timeline.
type inPod struct {
	pod string
	at  history.Moment
}

func (w inPod) Witness() (string, history.Moment) { return w.pod, w.at }

func judgeExec(c *judge.Case, mark history.Mark) {
	c.Given(mark.Facts[want+"exitCode"] != "", "the step expects nothing")
	symptom, how := execMismatch(mark.Facts)
	c.Expect(symptom == "", symptom, inPod{mark.Facts["pod"], mark.At}, "In pod %q, %.200s %s.", mark.Facts["pod"], mark.Facts["command"], how)
}
