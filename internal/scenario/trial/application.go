package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/scenario"
)

// logLines is how much of a log the history has, for a pod that is not Ready.
const logLines = 10

// planApplication comes before the first object.
func (t *trial) planApplication(ctx context.Context) {
	if t.Application == nil {
		return
	}
	plan := application.Plan{Limits: t.Application.Limits, Workloads: map[string]int{}, Services: map[string][]string{}}
	for _, o := range t.scenario.AllObjects() {
		// A scripted pod is as unready as its scenario wants it.
		if o.Containers() != nil && (plan.Any() || isUsers(o)) {
			plan.Workloads[o.Kind()+" "+o.GetName()] = o.Replicas()
		}
	}
	for _, s := range services(t.scenario) {
		switch selected := selectedBy(t.scenario, s); {
		case len(callablePorts(t.scenario, s)) > 0:
			for _, o := range selected {
				plan.Services[s.Name] = append(plan.Services[s.Name], o.Kind()+" "+o.GetName())
			}
		case len(selected) == 0 || len(s.Spec.Selector) == 0:
			t.notice("Service %q is not called: it selects none of your workloads.", s.Name)
		default:
			t.notice("Service %q is not called: it has no TCP port that leads to a pod.", s.Name)
		}
	}
	for _, o := range t.scenario.AllObjects()[len(t.scenario.Objects):] {
		if _, is := o.Manifest.(*v1.Service); is {
			t.notice("%s is not called, since a step creates it.", o)
		}
	}
	t.Note(ctx, application.PlanMark, plan.Facts())
	for _, text := range t.Application.Notices {
		t.notice("%s", text)
	}
	if t.awaitsApplication = len(plan.Workloads)+len(plan.Services) > 0; slices.ContainsFunc(t.scenario.AllObjects(), isUsers) {
		t.logs = t.Node().KeepContainerLogs()
	}
}

// isUsers reports whether an object has a container that is not scripted.
func isUsers(o scenario.Object) bool {
	return slices.ContainsFunc(o.Containers(), func(c scenario.Container) bool { return c.Image != scenario.ScriptedImage })
}

func (t *trial) notice(format string, args ...any) {
	t.NoteNow(application.NoticeMark, map[string]string{"text": fmt.Sprintf(format, args...)})
}

// awaitApplication gives the application its time, after settle: to start if no fault has come, and otherwise to recover.
func (t *trial) awaitApplication(ctx context.Context) {
	if t.Application == nil {
		return
	}
	err := t.watch(ctx, t.Application.ReadyTimeout, func(h *history.History) bool {
		_, waited := h.Mark(application.WaitedMark)
		starting := !waited && len(application.Faults(h)) == 0 && application.Starting(h, time.Now())
		return !t.awaitsApplication || t.overdue || !starting && !application.Recovering(h, time.Now())
	})
	if ctx.Err() != nil || !wait.Interrupted(err) {
		framework.Must(err)
	}
	t.caller.catchUp(ctx)
	t.Note(ctx, application.WaitedMark, t.lastLogs(ctx))
}

func (t *trial) lastLogs(ctx context.Context) map[string]string {
	var pods history.States
	t.View(func(h *history.History) {
		pods = h.PodsAt(h.Last).Where(func(s history.State) bool {
			return t.logs != nil && !strings.HasPrefix(s.Name, scenario.OwnPrefix)
		})
	})
	logs := map[string]string{}
	for _, pod := range pods {
		for _, k := range pod.Containers() {
			if ended := k.State.Terminated; k.RestartCount < 2 && (pod.Ready() || k.Ready || ended != nil && ended.ExitCode == 0) {
				continue
			}
			if lines := t.logs.LastLines(ctx, pod.Name, k.Name, logLines); len(lines) > 0 {
				logs[pod.Name+"/"+k.Name] = strings.Join(lines, "\n")
			}
		}
	}
	return logs
}

// noteRemoval excuses a workload that a step takes away.
func (t *trial) noteRemoval(kind, name string) {
	if t.Application != nil {
		t.NoteNow(application.RemovedMark, map[string]string{"workload": cmp.Or(kind, "Pod") + " " + name})
	}
}
