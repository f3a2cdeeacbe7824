package invariant

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

// The symptoms of a container that is treated as if a probe had passed, where
// the history shows what led to it.
const (
	// ReadyByRestart is of a container that was there before a fault, and not ready then.
	ReadyByRestart = "ready-by-kubelet-restart"
	// YoungReadyByRestart is the same for a container that the new kubelet may take for a new one.
	YoungReadyByRestart = "young-ready-by-kubelet-restart"
	// StartedByRestart is of a container that was there before a fault, and not started then.
	StartedByRestart = "started-by-kubelet-restart"
	// StartedAsReplacement is of a container whose predecessor had passed the probe, or counted as if it had.
	StartedAsReplacement = "started-as-replacement"
	// SidecarUnprobed is of a Never pod's sidecar that was shown as terminated before it ever started.
	SidecarUnprobed = "sidecar-unprobed-after-exit"
)

// Young is the age below which a kubelet that is starting takes a container for
// a new one. From 1.35 it goes by 10 s, and a start time counts whole seconds.
const Young = 11 * time.Second

var readyIsEarned = Invariant{
	ID:    "invariant.ready-is-earned",
	Claim: "For each container ID, Started and Ready turn true only as its own probes allow.",
	Needs: "a container that turned Started or Ready",
	status: func(c check, p *pod, s history.State) {
		for status, k := range p.statuses(s) {
			replaced := k.isReplacedBy(status)
			started, ready := isStarted(status) && (replaced || !k.started), status.Ready && (replaced || !k.ready)
			if !started && !ready {
				continue
			}
			step := p.plan.step(k.name)
			expectRunning(c, p, k, step, status, ready)
			if step.startup.journals && !p.namesake {
				oweStartup(c, p, k, status)
			}
			if ready && step.readiness.journals && !p.namesake {
				oweReadiness(c, p, k, status, step.startup.journals)
			}
		}
	},
}

// expectRunning checks what the status alone can show of a container that has turned Started or Ready.
func expectRunning(c check, p *pod, k *container, step *step, status *v1.ContainerStatus, ready bool) {
	same := !k.isReplacedBy(status)
	if step.role == plainInit && ready {
		t := status.State.Terminated
		c.expect(t != nil && t.ExitCode == 0, p, "ready-before-done", "Init container %q of pod %q turned Ready while %s.", k.name, p.name, history.Describe(status.State))
		return
	}
	// A probe's result can reach the status just after the container's death has.
	late := same && k.everRunning && (step.readiness.defined || step.startup.defined)
	c.expect(status.State.Running != nil || late, p, "not-running", "Container %q of pod %q turned Started or Ready while %s.", k.name, p.name, history.Describe(status.State))
	if ready && step.startup.defined && !step.startup.journals {
		c.expect(isStarted(status) || same && k.everStarted, p, "ready-before-started", "Container %q of pod %q turned Ready before it had started.", k.name, p.name)
	}
}

// runOf returns which run in the journal a status is about, at the least. The
// journal has no IDs, so both the count and the IDs seen must vouch for it.
func runOf(k *container, status *v1.ContainerStatus) func() int {
	ids := k.ids
	if k.isReplacedBy(status) {
		ids++
	}
	claimed := min(int(status.RestartCount)+1, ids)
	return func() int {
		if k.miscounted {
			return 1
		}
		return max(1, claimed-k.unheard)
	}
}

// dueIfJournaled keeps a debt from falling due on a node whose journal was not followed.
func dueIfJournaled(c check, k *container) func(history.Moment) bool {
	return func(at history.Moment) bool { return k.starts > 0 && c.settled(at) }
}

func oweStartup(c check, p *pod, k *container, status *v1.ContainerStatus) {
	run := runOf(k, status)
	c.owe(p, debt{
		symptom:   unstartedSymptom(p, k, outlivedFault(p, k, status), status.RestartCount > 0),
		container: k.name, due: dueIfJournaled(c, k),
		message: fmt.Sprintf("Container %q of pod %q turned Started or Ready although its startup probe had not passed.", k.name, p.name),
		paid:    func() bool { return k.startupPassedIn >= run() },
	})
}

// outlivedFault reports whether a status is of a container that began before its node's latest fault.
func outlivedFault(p *pod, k *container, status *v1.ContainerStatus) bool {
	if k.isReplacedBy(status) {
		// The kubelet may have stopped before it could report the container.
		return k.run != nil && k.starts == int(status.RestartCount)+1 && k.run.outlived(p.node)
	}
	return k.faultsAtShown < p.node.faults
}

func unstartedSymptom(p *pod, k *container, outlived, replacement bool) string {
	switch {
	case outlived:
		return StartedByRestart
	case replacement && (k.startupPassedIn > 0 || k.onceStarted):
		return StartedAsReplacement
	case replacement && k.onceEnded && p.plan.never && p.plan.step(k.name).role == sidecar:
		return SidecarUnprobed
	}
	return "startup-not-passed"
}

// oweReadiness allows for a status that lags: a probe that fails by now may
// have passed before, but each recovery pays for only one turn to Ready.
func oweReadiness(c check, p *pod, k *container, status *v1.ContainerStatus, hasStartup bool) {
	k.readyRises++
	run, rise := runOf(k, status), k.readyRises
	symptom := ReadyByRestart
	switch {
	case !outlivedFault(p, k, status):
		symptom = "readiness-not-passed"
	case hasStartup && k.startupPassedIn < run():
		symptom = StartedByRestart // It skipped both probes, for one reason.
	case k.run != nil && p.node.faulted.Time.Sub(k.run.began.Time) < Young:
		symptom = YoungReadyByRestart
	}
	c.owe(p, debt{
		symptom: symptom, container: k.name, due: dueIfJournaled(c, k),
		message: fmt.Sprintf("Container %q of pod %q turned Ready although its readiness probe had not passed.", k.name, p.name),
		paid:    func() bool { return k.readinessPassedIn >= run() && (k.run.passing || k.recoveries >= rise) },
	})
}

var startupGatesProbes = Invariant{
	ID:    "invariant.startup-gates-probes",
	Claim: "A container gets no liveness or readiness probe until its own startup probe has passed.",
	Needs: "a container with a startup probe and another probe",
	journal: func(c check, p *pod, e *history.Entry) {
		if e.Deed != history.LivenessProbe && e.Deed != history.ReadinessProbe || p.gone {
			return
		}
		if step, k := p.plan.step(e.Container), p.container(e.Container); step != nil && step.startup.journals && k.run != nil {
			c.expect(k.startupPassedIn == k.starts, p, unstartedSymptom(p, k, k.run.outlived(p.node), k.starts > 1),
				"Container %q of pod %q got a %s before its startup probe had passed.", k.name, p.name, e.Deed)
		}
	},
}

var readyNeedsContainers = Invariant{
	ID:    "invariant.ready-needs-containers",
	Claim: "A pod is Ready only with ContainersReady, and that only while each of its containers and sidecars is ready.",
	Needs: "a pod that was Ready",
	status: func(c check, p *pod, s history.State) {
		if s.Condition(v1.ContainersReady).Status != v1.ConditionTrue {
			if s.Ready() {
				c.expect(false, p, "ready-without-containers", "Pod %q is Ready, but ContainersReady is not true.", p.name)
			}
			return
		}
		for _, step := range p.plan.steps {
			if step.role != plainInit {
				c.expect(s.Container(step.name).Ready, p, "container-unready", "Pod %q has ContainersReady, but container %q is not ready.", p.name, step.name)
			}
		}
	},
}
