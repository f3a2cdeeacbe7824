// Package application says what the faults of a trial did to a user's workloads and Services. That is
// apart from the verdict on Kubernetes, which may keep every rule while an application stays down. It needs no cluster.
package application

import (
	"strconv"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/history"
)

// The names of the marks that a verdict is read from.
const (
	// PlanMark has the facts of a Plan. A history without it has no verdict on an application.
	PlanMark = "application"
	// WaitedMark ends the time that the application was given after some faults. Each fact is the end of a log, by pod and container.
	WaitedMark = "waited"
	// ServiceMark says that a port began to answer its caller, or ceased to. Its facts are "service", "port", "since" and, if it does not answer, "fails".
	ServiceMark = "service"
	// NoCallerMark says that from then on no one calls the Services. Its fact is "why".
	NoCallerMark = "no-caller"
	// RemovedMark says that a step deleted or scaled the fact "workload".
	RemovedMark = "removed"
	// SettledMark follows the last WaitedMark of a trial that took all its steps.
	SettledMark = "settled"
	// NoticeMark has the fact "text", on something that was left out or changed.
	NoticeMark = "notice"
)

// Limits are what the user requires. Without them, nothing about an application fails a run.
type Limits struct {
	MaxDowntime     *time.Duration `json:"maxDowntime,omitempty"`
	RequireRecovery bool           `json:"requireRecovery,omitempty"`
}

// Any reports whether there is a limit.
func (l Limits) Any() bool { return l.MaxDowntime != nil || l.RequireRecovery }

// Plan is what a trial's files hold.
type Plan struct {
	Limits
	// Workloads has the number of pods that each should have, by its kind and name.
	Workloads map[string]int
	// Services has the workloads that each selects, by the name of each that is called.
	Services map[string][]string
}

const servicePrefix = "Service "

// Facts returns those of a PlanMark.
func (p Plan) Facts() map[string]string {
	facts := map[string]string{}
	for name, count := range p.Workloads {
		facts[name] = strconv.Itoa(count)
	}
	for name, workloads := range p.Services {
		facts[servicePrefix+name] = strings.Join(workloads, ",")
	}
	if p.MaxDowntime != nil {
		facts["maxDowntime"] = p.MaxDowntime.String()
	}
	if p.RequireRecovery {
		facts["requireRecovery"] = "yes"
	}
	return facts
}

func readPlan(h *history.History) (p Plan, found bool) {
	mark, found := h.Mark(PlanMark)
	p = Plan{Workloads: map[string]int{}, Services: map[string][]string{}}
	for key, value := range mark.Facts {
		switch name, isService := strings.CutPrefix(key, servicePrefix); {
		case key == "maxDowntime":
			limit, _ := time.ParseDuration(value) // A damaged one allows nothing.
			p.MaxDowntime = &limit
		case key == "requireRecovery":
			p.RequireRecovery = true
		case isService:
			p.Services[name] = strings.Split(value, ",")
		default:
			p.Workloads[key], _ = strconv.Atoi(value)
		}
	}
	return p, found
}
