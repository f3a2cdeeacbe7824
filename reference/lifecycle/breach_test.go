package lifecycle

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func inPhase(phase v1.PodPhase, reason string) func(*v1.PodStatus) {
	return func(s *v1.PodStatus) { s.Phase, s.Reason = phase, reason }
}

func withCondition(kind v1.PodConditionType, on bool) func(*v1.PodStatus) {
	return func(s *v1.PodStatus) { setCondition(s, kind, on) }
}

func withReason(kind v1.PodConditionType, reason, message string) func(*v1.PodStatus) {
	return func(s *v1.PodStatus) {
		c := &s.Conditions[indexOf(s, kind)]
		c.Reason, c.Message = reason, message
	}
}

func ofMain(change func(*v1.ContainerStatus)) func(*v1.PodStatus) {
	return func(s *v1.PodStatus) { change(&s.ContainerStatuses[0]) }
}

// holds makes an init container run until it is told to exit.
func holds(_ *v1.PodSpec, c *v1.Container) { c.Stdin = true }

// skipCount starts the container again, with a count that is one too high.
func (b *box) skipCount() {
	b.status.RestartCount++
	b.start()
}

func toNewImage(p *v1.PodSpec) { p.Containers[0].Image = "new" }

// succeeded returns a Never pod that has ended.
func (s *timeline) succeeded(options ...option) *actor {
	a := s.run(append(options, never)...)
	a.main().exit(0)
	s.wait(5)
	return a
}

// failing returns a pod that has failed a probe from its start.
func (s *timeline) failing(kind Action, options ...option) *actor {
	a := s.create(append(options, probed(kind))...)
	a.main().fails(kind)
	s.wait(15)
	return a
}

func exitShownLate(s *timeline, seconds int) {
	a := s.run().pause()
	a.mute = true
	a.main().exit(1)
	s.wait(seconds)
	a.mute, a.paused = false, false
}

func endedUnseen(c *v1.ContainerStatus) {
	c.State = v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 137, Reason: statusUnknown}}
}

// exitHeld has the runtime and the status keep an exit back. The runtime then gives the time at which it let go.
func exitHeld(a *actor, seconds int) {
	a.pause().unprobed = true
	a.main().log(Exit, "1")
	a.timeline.wait(seconds)
	a.timeline.readRuntime()
	a.timeline.barrier()
	a.main().die(1, "Error")
	a.paused, a.unprobed = false, false
}

func restartedWith(s *timeline, probe option) *actor {
	a := s.run(probe)
	s.fault(RestartsKubelet)
	return a
}

func TestAnExitMayBeHeldOnlyByAnExecThatWasJustAbandoned(t *testing.T) {
	exec := probed(ReadinessProbe)
	for name, tell := range map[string]func(*timeline){
		"for too long":    func(s *timeline) { exitHeld(restartedWith(s, exec), 45) },
		"with no exec":    func(s *timeline) { exitHeld(restartedWith(s, probed(ReadinessProbe, overHTTP)), 25) },
		"with no restart": func(s *timeline) { exitHeld(s.run(exec), 25) },
		"long after one":  func(s *timeline) { a := restartedWith(s, exec); s.wait(40); exitHeld(a, 25) },
	} {
		s := newTimeline()
		tell(s)
		s.end()
		if found := findings(replay(s.records)); !slices.Contains(found, "status-matches-journal exit-not-shown") {
			t.Errorf("%s: found %q", name, found)
		}
	}
}

// renewTimes writes statuses that differ only in the time of a condition.
func renewTimes(a *actor, writes int) {
	for range writes {
		a.timeline.wait(1)
		at := a.timeline.stamp()
		a.lies(func(status *v1.PodStatus) { status.Conditions[0].LastProbeTime = at })
	}
}

// kubeletStarted has the kubelet say how many seconds after the boot it started.
func (s *timeline) kubeletStarted(after int64) {
	s.add(ProbeCounts{Node: worker, Asked: s.now, KubeletStarted: boot.Add(seconds(after))})
}

// breaches are histories that each break one rule, in one way, and no other.
var breaches = map[string]func(s *timeline){
	"restart-policy ephemeral-ran-again": func(s *timeline) {
		a := s.run().change(func(p *v1.PodSpec) {
			p.EphemeralContainers = []v1.EphemeralContainer{{EphemeralContainerCommon: v1.EphemeralContainerCommon{Name: "debugger"}}}
		})
		for run := 1; run <= 2; run++ {
			s.add(Line{Pod: a.Name, Container: "debugger", Run: run, Uptime: s.now.Time.Sub(boot), Action: Start})
		}
	},
	"init-order before-init: it still runs": func(s *timeline) {
		a := s.run(withInit("init", holds))
		a.main().begin()
		a.box("init").exit(0)
		a.main().show()
	},
	"init-order before-init: it does not run again after a power cut": func(s *timeline) {
		a := s.run(withInit("init"))
		s.fault(CutsPower)
		a.box("init").due = false
	},
	"init-order before-init: it still runs as the power is cut": func(s *timeline) { startsAsPowerIsCut(s, func(*box) {}) },
	"init-order before-init: a start as the power is cut does not count for the next sandbox": func(s *timeline) {
		startsAsPowerIsCut(s, func(init *box) { init.exit(0) }).box("init").due = false
	},
	"init-order before-init: the node is back before the power cut's last record": func(s *timeline) {
		a := s.run(withInit("init"))
		s.fault(CutsPower, func() {
			s.down, a.box("init").due = false, false
			a.write().main().start()
		})
	},
	"init-order before-init: by the API alone": func(s *timeline) {
		s.run(foreign, withInit("init", foreign, holds)).main().start().a.box("init").exit(0)
	},
	"init-order before-sidecar: its startup probe never passes": func(s *timeline) {
		a := s.create(withSidecar("sidecar", probed(StartupProbe)))
		a.box("sidecar").fails(StartupProbe)
		s.wait(5)
		a.main().start()
	},
	"init-order without-sidecar: it starts later": func(s *timeline) {
		a := s.create(withSidecar("sidecar")).pause()
		a.main().start()
		s.wait(5)
		a.paused = false
	},
	"init-runs-once ran-again: at a kubelet restart": func(s *timeline) {
		a := s.run(withInit("init"))
		s.fault(RestartsKubelet)
		a.box("init").start()
	},
	"init-runs-once ran-again: by the API alone":            func(s *timeline) { s.run(foreign, withInit("init", foreign)).box("init").start() },
	"restart-policy ran-again: Never, with a probe":         func(s *timeline) { s.run(never, probed(LivenessProbe)).main().exit(1).start() },
	"restart-policy ran-again: OnFailure, by the API alone": func(s *timeline) { s.run(onFailure, foreign).main().exit(0).start() },
	"restart-policy ran-again: its own policy":              func(s *timeline) { s.run(own(v1.ContainerRestartPolicyNever), withOther()).main().exit(1).start() },
	"restart-policy never-started: at all":                  func(s *timeline) { s.create().pause() },
	"restart-policy not-restarted: after an exit":           func(s *timeline) { s.run().pause().main().exit(1) },
	"restart-policy not-restarted: a sidecar":               func(s *timeline) { s.run(withSidecar("sidecar")).pause().box("sidecar").exit(0) },
	"restart-policy not-back-after-power-cut: ever":         func(s *timeline) { s.run().pause(); s.fault(CutsPower) },
	"restart-policy never-ended: its work is done":          func(s *timeline) { s.run(never).pause().main().exit(0) },
	"restart-policy never-removed: it has ended":            func(s *timeline) { s.succeeded().pause().delete(5) },
	"restart-policy old-container-runs: on and on":          func(s *timeline) { s.run().change(func(p *v1.PodSpec) { p.Containers[0].Image = "new" }) },
	"restart-policy not-restarted-with-all: one is left":    func(s *timeline) { s.run(restartsAllOn42, withOther()).main().exit(42).start() },
	"back-off too-soon: a second restart":                   func(s *timeline) { s.run().main().exit(1).start().exit(1).start() },
	"back-off too-soon: it does not double": func(s *timeline) {
		b := s.run(foreign).pause().main().exit(1).start()
		for range 2 {
			b.exit(1)
			s.wait(10)
			b.start()
		}
	},
	"no-unexplained-restart stopped: at a kubelet restart":      func(s *timeline) { a := s.run(); s.fault(RestartsKubelet); a.main().sigterm() },
	"no-unexplained-restart stopped: a sidecar of a live pod":   func(s *timeline) { s.run(never, withSidecar("sidecar")).box("sidecar").sigterm() },
	"no-unexplained-restart stopped: by an event alone":         func(s *timeline) { s.run(foreign).event("Killing", "Stopping container main").main().exit(0) },
	"no-unexplained-restart stopped: the power cut was before":  func(s *timeline) { s.fault(CutsPower); s.run().main().sigterm() },
	"no-unexplained-restart killed: with no signal":             func(s *timeline) { s.run().main().sigkill() },
	"no-unexplained-restart cause-not-shown: it has a hook":     func(s *timeline) { s.run(hooked(PostStart, 0)).main().sigterm() },
	"no-unexplained-restart cause-not-shown: it has a deadline": func(s *timeline) { s.run(deadlineOf(1000)).main().sigterm() },
	"no-unexplained-restart cause-not-shown: a lost sandbox":    func(s *timeline) { s.run().event("SandboxChanged", "").main().sigterm() },
	"no-unexplained-restart probe-had-not-failed: twice of three": func(s *timeline) {
		b := s.run(probed(LivenessProbe)).main().fails(LivenessProbe)
		s.wait(4)
		b.sigterm().failing[LivenessProbe] = false
	},
	"no-unexplained-restart probe-had-not-failed: by the counters, whatever the event says": func(s *timeline) {
		s.run(foreign, probed(LivenessProbe, overHTTP)).event("Killing", "Container main failed liveness probe").main().sigterm()
	},
	"terminal-is-final phase-changed: Succeeded turns Failed": func(s *timeline) { s.succeeded().liesOnce(inPhase(v1.PodFailed, "")) },
	"terminal-is-final started-after-end: a rejected pod": func(s *timeline) {
		a := s.create(cpus("3")).reject("OutOfcpu")
		s.barrier()
		a.main().begin().log(Exit, "0").alive = false
	},
	"container-end-is-final exit-code-changed: 1 becomes 2": func(s *timeline) {
		s.run(foreign).main().exit(1).a.liesOnce(ofMain(func(c *v1.ContainerStatus) { c.State.Terminated.ExitCode = 2 }))
	},
	"container-end-is-final running-again: with one ID": func(s *timeline) {
		s.run(foreign).main().exit(1).a.lies(ofMain(func(c *v1.ContainerStatus) { c.State = v1.ContainerState{Running: &v1.ContainerStateRunning{}} })).lies(nil)
	},
	"ready-is-earned startup-not-passed: it fails": func(s *timeline) { s.failing(StartupProbe).main().flags(true, true) },
	"ready-is-earned started-by-kubelet-restart: for a moment": func(s *timeline) {
		a := s.failing(StartupProbe)
		s.fault(RestartsKubelet)
		a.main().flags(true, true).flags(false, false)
	},
	"ready-is-earned started-as-replacement: on its predecessor's probe": func(s *timeline) { s.run(probed(StartupProbe)).main().exit(1).start().flags(true, true) },
	"ready-is-earned readiness-not-passed: for a moment":                 func(s *timeline) { s.failing(ReadinessProbe).main().flags(true, true).flags(true, false) },
	"ready-is-earned readiness-not-passed: before its success threshold": func(s *timeline) {
		a := s.create(probed(ReadinessProbe, func(p *v1.Probe) { p.SuccessThreshold = 4 }))
		s.wait(3)
		a.main().flags(true, true)
	},
	"ready-is-earned readiness-not-passed: by the counters": func(s *timeline) {
		a := s.create(foreign, probed(ReadinessProbe, overHTTP))
		a.main().fails(ReadinessProbe)
		s.wait(15)
		a.main().flags(true, true)
	},
	"ready-is-earned ready-by-kubelet-restart: for a moment": func(s *timeline) {
		a := s.failing(ReadinessProbe)
		s.fault(RestartsKubelet)
		a.main().flags(true, true)
	},
	"ready-is-earned not-running: it waits":                   func(s *timeline) { s.create().main().flags(true, false) },
	"ready-is-earned probe-result-after-exit: it has exited":  func(s *timeline) { s.run(probed(StartupProbe)).main().exit(1).flags(true, false) },
	"ready-is-earned ready-before-done: an init container":    func(s *timeline) { s.run(withInit("init", holds)).box("init").flags(true, true) },
	"startup-gates-probes startup-not-passed: liveness first": func(s *timeline) { s.failing(StartupProbe, probed(LivenessProbe)).main().log(LivenessProbe, "pass") },
	"probes-run probes-stopped: after a restart":              func(s *timeline) { a := s.run(probed(LivenessProbe)); s.fault(RestartsKubelet); a.unprobed = true },
	"probes-run probes-stopped: by the counters":              func(s *timeline) { s.run(foreign, probed(LivenessProbe, overHTTP)).unprobed = true },
	"probes-run probes-stopped: never begun":                  func(s *timeline) { s.create(probed(StartupProbe)).unprobed = true },
	"probe-timing before-initial-delay: at once": func(s *timeline) {
		s.run(probed(LivenessProbe, func(p *v1.Probe) { p.InitialDelaySeconds = 30 })).main().log(LivenessProbe, "pass")
	},
	"probe-timing too-often: each second": func(s *timeline) {
		b := s.run(probed(LivenessProbe, func(p *v1.Probe) { p.PeriodSeconds = 10 })).main()
		for range 10 {
			s.wait(1)
			b.log(LivenessProbe, "pass")
		}
	},
	"probe-timing too-seldom: at half the pace": func(s *timeline) {
		a := s.run(probed(LivenessProbe))
		a.unprobed = true
		for range 8 {
			s.wait(4)
			a.main().log(LivenessProbe, "pass")
		}
		a.unprobed = false
	},
	"probe-timing startup-probed-again: twice": func(s *timeline) {
		s.run(probed(StartupProbe)).main().log(StartupProbe, "pass").log(StartupProbe, "pass")
	},
	"probes-take-effect not-killed: it goes on failing":  func(s *timeline) { s.run(probed(LivenessProbe)).pause().main().fails(LivenessProbe) },
	"probes-take-effect not-killed: by the counters":     func(s *timeline) { s.run(foreign, probed(LivenessProbe, overHTTP)).pause().main().fails(LivenessProbe) },
	"probes-take-effect stays-ready: it goes on failing": func(s *timeline) { s.run(probed(ReadinessProbe)).pause().main().fails(ReadinessProbe) },
	"probes-take-effect stays-unready: it passes":        func(s *timeline) { s.failing(ReadinessProbe).pause().main().failing[ReadinessProbe] = false },
	"probes-take-effect not-started: it passes": func(s *timeline) {
		a := s.failing(StartupProbe).pause()
		a.unprobed = true
		a.main().log(StartupProbe, "pass")
	},
	"probes-take-effect stays-unready: it has no probe": func(s *timeline) {
		s.create().lies(func(p *v1.PodStatus) {
			p.ContainerStatuses[0].Ready = false
			setCondition(p, v1.ContainersReady, false)
			setCondition(p, v1.PodReady, false)
		})
	},
	"unready-has-cause unready-for-nothing: its probe passes": func(s *timeline) { s.run(probed(ReadinessProbe)).main().flags(true, false) },
	"unready-has-cause unready-for-nothing: after one failure": func(s *timeline) {
		b := s.run(probed(ReadinessProbe)).main().fails(ReadinessProbe)
		s.wait(2)
		b.flags(true, false)
	},
	"unready-has-cause unready-for-nothing: for a moment, long after it turned ready": func(s *timeline) {
		s.run(probed(ReadinessProbe)).main().flags(true, false).flags(true, true)
	},
	"unready-has-cause no-longer-started: for a moment":        func(s *timeline) { s.run().main().flags(false, true).flags(true, true) },
	"probes-while-terminating probes-stopped: at the deletion": func(s *timeline) { s.run(lingers, probed(ReadinessProbe)).delete(70).unprobed = true },
	"probes-while-terminating stayed-ready: it fails": func(s *timeline) {
		s.run(lingers, probed(ReadinessProbe)).pause().delete(300).main().sigterm().fails(ReadinessProbe)
	},
	"post-start skipped: it is shown running": func(s *timeline) { s.create(hooked(PostStart)).main().begin().show() },
	"post-start repeated: at a kubelet restart": func(s *timeline) {
		a := s.run(hooked(PostStart))
		s.fault(RestartsKubelet)
		a.main().log(PostStart, "begin").log(PostStart, "pass")
	},
	"post-start shown-running-first: it goes on": func(s *timeline) {
		b := s.create(hooked(PostStart)).main().begin().log(PostStart, "begin").show()
		s.wait(5)
		b.log(PostStart, "pass")
	},
	"post-start failure-ignored: it runs on": func(s *timeline) {
		s.create(hooked(PostStart)).main().begin().log(PostStart, "begin").log(PostStart, "fail").show()
	},
	"pre-stop skipped: on deletion":                   func(s *timeline) { s.run(hooked(PreStop)).delete(20).main().sigterm() },
	"pre-stop cut-short: it has begun":                func(s *timeline) { s.run(hooked(PreStop)).delete(20).main().log(PreStop, "begin").sigterm() },
	"pre-stop cut-short: it sleeps":                   func(s *timeline) { s.run(hooked(PreStop, 10)).delete(20).main().sigterm() },
	"pre-stop cut-short: it sleeps, by the API alone": func(s *timeline) { s.run(foreign, hooked(PreStop, 10)).delete(20).main().sigterm() },
	"pre-stop repeated: at once":                      func(s *timeline) { s.run(hooked(PreStop)).delete(20).main().log(PreStop, "begin").log(PreStop, "pass") },
	"grace-period no-sigterm: on deletion":            func(s *timeline) { s.run().delete(20).main().sigkill() },
	"grace-period killed-early: on deletion":          func(s *timeline) { s.run(lingers).delete(20).main().sigterm().sigkill() },
	"grace-period killed-early: by the API alone":     func(s *timeline) { s.run(foreign).delete(20).main().sigkill() },
	"grace-period killed-early: for a probe": func(s *timeline) {
		b := s.run(lingers, probed(LivenessProbe)).main().fails(LivenessProbe)
		s.wait(8)
		b.sigkill().failing[LivenessProbe] = false
	},
	"grace-period killed-late: by 15 s": func(s *timeline) {
		a := s.run(lingers).pause().delete(10)
		a.main().sigterm()
		s.wait(25)
		a.paused = false
	},
	"grace-period not-signalled: for 15 s": func(s *timeline) {
		a := s.run().pause().delete(20)
		s.wait(15)
		s.barrier()
		a.paused = false
	},
	"grace-period shorter-grace-ignored: it keeps to the first": func(s *timeline) {
		a := s.run(lingers).delete(25)
		s.wait(2)
		a.pause().delete(2)
		s.wait(20)
		s.barrier()
		a.paused = false
	},
	"sidecars-stop-last sidecar-first: before main": func(s *timeline) { s.run(withSidecar("sidecar")).delete(20).box("sidecar").sigterm() },
	"sidecars-stop-last sidecar-first: in the order of their starts": func(s *timeline) {
		s.run(withSidecar("first"), withSidecar("second")).delete(20).main().sigterm().a.box("first").sigterm()
	},
	"deletion started-after-deletion: it is restarted":            func(s *timeline) { s.run().delete(20).main().sigterm().start() },
	"deletion removed-early: it still runs":                       func(s *timeline) { s.run(lingers).delete(20).markDeleted(0) },
	"deletion still-runs: after a deletion by force":              func(s *timeline) { s.run().pause().delete(0) },
	"deletion survived-shutdown: it runs on":                      func(s *timeline) { s.run().pause(); s.fault(ShutsDown) },
	"deadline outlived: by the API alone":                         func(s *timeline) { s.run(foreign, deadlineOf(30)).pause() },
	"deadline too-soon: by far":                                   func(s *timeline) { s.run(foreign, deadlineOf(1000)).stop(deadlineExceeded) },
	"deadline wrong-outcome: it has no reason":                    func(s *timeline) { s.run(lingers, deadlineOf(30)).lies(func(p *v1.PodStatus) { p.Reason = "" }) },
	"eviction-has-cause evicted-for-nothing: with no pressure":    func(s *timeline) { s.run().stop(evicted) },
	"eviction-has-cause preempted-for-nothing: for no pod":        func(s *timeline) { s.run().stop(preempting) },
	"eviction-has-cause terminated-for-nothing: with no shutdown": func(s *timeline) { s.run().stop(terminated) },
	"eviction-has-cause unknown-reason: a made-up one":            func(s *timeline) { s.run().stop("Because") },
	"eviction-has-cause critical-pod-evicted: under pressure": func(s *timeline) {
		a := s.run(critical)
		s.editNode(func(n *NodeStatus) { n.Pressure = true })
		a.stop(evicted)
	},
	"admission rejected-for-nothing: it has room":         func(s *timeline) { s.create(cpus("1")).reject("OutOfcpu") },
	"admission rejected-for-nothing: its port is free":    func(s *timeline) { s.create(port80).reject("NodePorts") },
	"admission rejected-for-nothing: it selects the node": func(s *timeline) { s.create(selecting("a")).reject("NodeAffinity") },
	"admission rejected-for-nothing: there is no taint":   func(s *timeline) { s.create().reject("TaintToleration") },
	"admission admitted-without-room: it is too large":    func(s *timeline) { s.run(cpus("3")) },
	"admission admitted-without-room: it has a smaller pod's name": func(s *timeline) {
		s.run().delete(20)
		s.wait(10)
		s.actors = nil
		a := s.create(cpus("3"))
		a.UID = "another"
		s.records[len(s.records)-1].Observation.(PodVersion).Meta.UID = a.UID
	},
	"admission admitted-elsewhere: in another pool":         func(s *timeline) { s.run(selecting("b")) },
	"host-port-exclusive port-shared: two pods run":         func(s *timeline) { s.run(port80); s.run(port80) },
	"host-port-exclusive sidecar-port-shared: two pods run": func(s *timeline) { s.run(withSidecar("sidecar", port80)); s.run(port80) },
	"host-port-exclusive port-of-force-deleted-pod: it lingers": func(s *timeline) {
		a := s.run(port80).pause().delete(0)
		s.create(port80)
		s.wait(2)
		s.readRuntime()
		a.paused = false
	},
	"status-matches-journal wrong-exit-code: 1 is shown as 0": func(s *timeline) { s.run().main().log(Exit, "1").die(0, "Completed") },
	"status-matches-journal exit-made-up: at a power cut": func(s *timeline) {
		a := s.run()
		s.fault(CutsPower, func() { a.main().die(0, "Unknown") })
	},
	"status-matches-journal exit-lost: with no fault": func(s *timeline) { s.run().main().log(Exit, "1").die(137, statusUnknown) },
	"status-fields-agree ended-before-init: it is given an end": func(s *timeline) {
		s.run(never, withInit("init", holds)).box("init").exit(1).a.lies(ofMain(endedUnseen))
	},
	"status-matches-journal exit-held-by-exec: after a kubelet restart": func(s *timeline) { exitHeld(restartedWith(s, probed(ReadinessProbe)), 25) },
	"status-matches-journal exit-held-by-exec: in a deletion": func(s *timeline) {
		exitHeld(s.run(probed(ReadinessProbe)).pause().delete(30).main().log(Term, "").a, 25)
	},
	"status-matches-journal exit-not-shown: after a restart, by the kubelet": func(s *timeline) {
		a := s.run(probed(ReadinessProbe)).pause()
		s.fault(RestartsKubelet)
		a.mute = true
		a.main().exit(1)
		s.wait(20)
		s.readRuntime()
		s.barrier()
		a.mute, a.paused = false, false
	},
	"status-matches-journal exit-not-shown: for 20 s": func(s *timeline) {
		a := s.run().pause()
		a.mute = true
		a.main().exit(1)
		s.wait(20)
		s.barrier()
		a.mute, a.paused = false, false
	},
	"status-matches-journal start-not-shown: for 20 s": func(s *timeline) {
		b := s.create().main().begin()
		s.wait(20)
		s.barrier()
		b.show()
	},
	"status-matches-journal never-ran: only the API has it": func(s *timeline) {
		b := s.create().pause().main()
		b.run, b.alive, b.began, b.a.initialized = 1, true, s.now.Time, true
		b.show()
	},
	"status-matches-journal last-state-missing: after a restart": func(s *timeline) {
		s.run().lies(ofMain(func(c *v1.ContainerStatus) { c.LastTerminationState = v1.ContainerState{} })).main().exit(1)
	},
	"runtime-agrees death-not-reported: it is gone": func(s *timeline) { s.run(foreign).pause().main().alive = false },
	"runtime-agrees start-not-reported: it runs":    func(s *timeline) { s.create(foreign).pause().main().begin() },
	"runtime-agrees still-runs: it is shown ended":  func(s *timeline) { s.succeeded(foreign).main().alive = true },
	"runtime-agrees exit-code-differs: it was 1":    func(s *timeline) { s.succeeded(foreign).main().code = 1 },
	"runtime-agrees runs-twice: at once": func(s *timeline) {
		s.readRuntime(RuntimeContainer{Pod: s.run().Name, Container: main, ID: "twin", Running: true})
	},
	"restart-count count-fell: at a kubelet restart": func(s *timeline) {
		b := s.run(foreign).main().exit(1).start()
		s.fault(RestartsKubelet)
		b.status.RestartCount = 0
	},
	"restart-count count-not-raised: a new ID": func(s *timeline) {
		s.run(foreign).lies(ofMain(func(c *v1.ContainerStatus) { c.RestartCount = 0 })).main().exit(1)
	},
	"restart-count count-raised-alone: one ID": func(s *timeline) { s.run(foreign).main().status.RestartCount++ },
	"restart-count count-differs: a power cut counts twice": func(s *timeline) {
		a := s.run()
		s.fault(CutsPower)
		a.mute = true
		a.main().start().status.RestartCount++
		a.mute = false
	},
	"restart-count count-differs: a power cut counts twice, after a kubelet restart": func(s *timeline) {
		a := s.run()
		s.fault(RestartsKubelet)
		s.wait(5)
		s.fault(CutsPower)
		a.mute = true
		a.main().start().status.RestartCount++
		a.mute = false
	},
	"restart-count wrong-count-after-power-cut: it starts again": func(s *timeline) {
		a := s.run()
		s.fault(CutsPower)
		a.write().lies(ofMain(func(c *v1.ContainerStatus) { c.RestartCount = 0 }))
	},
	"phase-matches-containers succeeded-in-failure: exit 1": func(s *timeline) { s.run(never).main().exit(1).a.lies(inPhase(v1.PodSucceeded, "")) },
	"phase-matches-containers failed-in-success: exit 0":    func(s *timeline) { s.run(never).main().exit(0).a.lies(inPhase(v1.PodFailed, "")) },
	"phase-matches-containers still-running: a sidecar": func(s *timeline) {
		a := s.run(never, withSidecar("sidecar"))
		a.main().exit(0)
		a.lies(inPhase(v1.PodSucceeded, ""))
	},
	"phase-follows-containers pending-while-running: at a restart": func(s *timeline) { a := s.run(); s.fault(RestartsKubelet); a.lies(inPhase(v1.PodPending, "")) },
	"phase-follows-containers running-too-soon: during init":       func(s *timeline) { s.run(withInit("init", holds)).lies(inPhase(v1.PodRunning, "")) },
	"phase-follows-containers ended-too-soon: an Always pod":       func(s *timeline) { a := s.run(); a.main().exit(0); a.stop("") },
	"phase-follows-containers ended-too-soon: an OnFailure pod":    func(s *timeline) { a := s.run(onFailure); a.main().exit(1); a.stop("") },
	"ready-needs-containers container-unready: it is left out":     func(s *timeline) { s.failing(ReadinessProbe).liesOnce(withCondition(v1.ContainersReady, true)) },
	"ready-needs-containers ready-without-containers: Ready alone": func(s *timeline) { s.failing(ReadinessProbe).liesOnce(withCondition(v1.PodReady, true)) },
	"conditions-follow-containers gate-ignored: it never opened":   func(s *timeline) { s.run(gated).liesOnce(withCondition(v1.PodReady, true)) },
	"conditions-follow-containers gate-ignored: it has closed": func(s *timeline) {
		a := s.run(gated)
		a.gateOpen = true
		a.write().lies(withCondition(v1.PodReady, true)).gateOpen = false
	},
	"conditions-follow-containers stays-unready: its gate is open":   func(s *timeline) { s.run(gated).lies(withCondition(v1.PodReady, false)).gateOpen = true },
	"conditions-follow-containers unready-for-nothing: for a moment": func(s *timeline) { s.run().liesOnce(withCondition(v1.PodReady, false)) },
	"conditions-follow-containers initialized-too-soon: during init": func(s *timeline) { s.run(withInit("init", holds)).liesOnce(withCondition(v1.PodInitialized, true)) },
	"conditions-follow-containers not-initialized: it runs":          func(s *timeline) { s.run().liesOnce(withCondition(v1.PodInitialized, false)) },
	"conditions-follow-containers no-sandbox: it runs":               func(s *timeline) { s.run().lies(withCondition(v1.PodReadyToStartContainers, false)) },
	"pod-ip no-ip: ever":           func(s *timeline) { s.create().lies(func(p *v1.PodStatus) { p.PodIP = "" }) },
	"pod-ip ip-shared: by two":     func(s *timeline) { ip := s.run().Status.PodIP; s.create().lies(func(p *v1.PodStatus) { p.PodIP = ip }) },
	"generation ahead: the status": func(s *timeline) { s.run().lies(func(p *v1.PodStatus) { p.ObservedGeneration = 2 }) },
	"generation fell: the status": func(s *timeline) {
		s.run().change(func(*v1.PodSpec) {}).write().liesOnce(func(p *v1.PodStatus) { p.ObservedGeneration = 1 })
	},
	"generation not-observed: ever":           func(s *timeline) { a := s.run(); a.mute = true; a.change(func(*v1.PodSpec) {}) },
	"generation condition-ahead: one of them": func(s *timeline) { s.run().lies(func(p *v1.PodStatus) { p.Conditions[0].ObservedGeneration = 2 }) },
	"generation condition-fell: one of them": func(s *timeline) {
		s.run().change(func(*v1.PodSpec) {}).write().liesOnce(func(p *v1.PodStatus) { p.Conditions[0].ObservedGeneration = 1 })
	},
	"generation ready-generation-fell: a sync writes over a probe's": func(s *timeline) {
		a := s.run().change(func(*v1.PodSpec) {})
		a.Status.Conditions[indexOf(&a.Status, v1.PodReady)].ObservedGeneration = 2
		a.record().Status.Conditions[indexOf(&a.Status, v1.PodReady)].ObservedGeneration = 1
		a.record()
	},
	"start-time-is-fixed start-time-changed: at a restart": func(s *timeline) {
		a := s.run()
		s.fault(RestartsKubelet)
		a.Status.StartTime = &metav1.Time{Time: a.Status.StartTime.Add(time.Second)}
	},
	"qos-class-is-fixed qos-class-changed: to Burstable": func(s *timeline) { s.run().lies(func(p *v1.PodStatus) { p.QOSClass = v1.PodQOSBurstable }) },
	"qos-class-is-fixed lost-at-rejection: it is empty":  func(s *timeline) { a := s.create(cpus("3")); a.Status.QOSClass = ""; a.reject("OutOfcpu") },
	"status-is-well-formed malformed: the IPs disagree":  func(s *timeline) { s.run().lies(func(p *v1.PodStatus) { p.PodIPs = []v1.PodIP{{IP: "10.9.9.9"}} }) },
	"status-is-well-formed malformed: a container is listed twice": func(s *timeline) {
		s.run().lies(func(p *v1.PodStatus) { p.ContainerStatuses = slices.Repeat(p.ContainerStatuses, 2) })
	},
	"containers-kept ip-changed: at a restart":           func(s *timeline) { a := s.run(); s.fault(RestartsRuntime); a.sandbox++ },
	"containers-kept container-killed: by the API alone": func(s *timeline) { a := s.run(foreign); s.fault(RestartsKubelet); a.main().sigterm() },
	"containers-kept container-state-changed: it is shown as waiting": func(s *timeline) {
		a := s.run()
		s.fault(RestartsKubelet)
		b := a.main()
		running := b.status.State
		b.status.State = v1.ContainerState{Waiting: &v1.ContainerStateWaiting{}}
		b.flags(false, false).status.State = running
		b.flags(true, true)
	},
	"containers-kept rejected-for-node-affinity: the label has gone": func(s *timeline) {
		a := s.run(selecting("a"))
		s.editNode(func(n *NodeStatus) { n.Labels = nil })
		s.fault(RestartsKubelet)
		a.reject("NodeAffinity")
	},
	"containers-kept rejected: for its device, at a restart": func(s *timeline) {
		a := s.run(withDevice)
		s.fault(RestartsKubelet)
		a.reject("UnexpectedAdmissionError")
	},
	"restart-policy never-started: it is only created": func(s *timeline) {
		s.create().pause().lies(func(p *v1.PodStatus) { p.ContainerStatuses[0].ContainerID = "containerd://created" })
	},
	"containers-kept rejected-for-device-of-old-run: at a restart after a power cut": func(s *timeline) {
		a := s.run(withDevice)
		s.fault(CutsPower)
		s.wait(15)
		s.fault(RestartsKubelet)
		a.reject("UnexpectedAdmissionError", noPlugin)
	},
	"containers-kept rejected-for-device-after-power-cut: its plugin is away": func(s *timeline) {
		a := s.run(withDevice).pause()
		s.fault(CutsPower)
		a.reject("UnexpectedAdmissionError", noPlugin)
	},
	"containers-kept rejected: for its device, after a power cut, with the plugin there": func(s *timeline) {
		a := s.run(withDevice).pause()
		s.fault(CutsPower)
		a.reject("UnexpectedAdmissionError", "its devices are no longer healthy")
	},
	"ready-is-earned not-running: it has exited, and had never passed": func(s *timeline) { s.failing(StartupProbe).main().exit(1).flags(true, false) },
	"no-unexplained-restart stopped: by another patch of the release":  func(s *timeline) { replacedBy(s, "v1.37.1") },
	"no-unexplained-restart stopped: in a partition": func(s *timeline) {
		a := s.run()
		s.fault(CutsOff, func() { a.main().sigterm().start() })
	},
	"grace-period killed-after-failed-stop: at once": func(s *timeline) {
		a := s.run(lingers).delete(20)
		s.add(CallFailed{Pod: a.Name, Container: main, Method: "StopContainer"})
		a.main().sigkill()
	},
	"kubelet-stays-up kubelet-not-back: it cannot read its checkpoint": func(s *timeline) {
		s.run()
		s.fault(RestartsKubelet)
		s.add(KubeletExits{Node: worker})
	},
	"kubelet-stays-up node-not-ready: after a restart": func(s *timeline) {
		s.fault(RestartsKubelet)
		s.editNode(func(n *NodeStatus) { n.Ready = false })
		s.wait(130)
		s.kubeletStarted(0)
		s.add(End{})
	},
	"kubelet-stays-up kubelet-not-back: its node has no pod":        func(s *timeline) { s.add(KubeletExits{Node: worker}) },
	"restart-policy start-fails: its configuration is refused":      func(s *timeline) { failsToStart(s, "CreateContainerConfigError", nil) },
	"restart-policy start-fails: its image is pulled, and is there": func(s *timeline) { failsToStart(s, "ErrImagePull", []string{""}) },
	"admission rejected-for-nothing: it has no reason":              func(s *timeline) { rejectedWithMessage(s.create(), "") },
	"admission rejected-for-nothing: it sets no sysctl":             func(s *timeline) { rejectedWithMessage(s.create(), "SysctlForbidden") },
	"runtime-agrees stray-sandbox: it has two":                      func(s *timeline) { withSandboxes(s.run(), 2) },
	"runtime-agrees stray-sandbox: it has ended":                    func(s *timeline) { withSandboxes(s.succeeded(), 1) },
	"containers-kept rejected: for a newcomer": func(s *timeline) {
		a := s.run(port80)
		s.fault(RestartsKubelet, func() { s.create(port80) })
		a.reject("NodePorts")
	},
	"readiness-kept ready-flapped: it has a probe": func(s *timeline) {
		a := s.run(probed(ReadinessProbe))
		s.fault(RestartsKubelet)
		a.main().flags(true, false)
	},
	"readiness-kept ready-flapped-unprobed: it has none": func(s *timeline) {
		a := s.run()
		s.fault(RestartsKubelet)
		a.main().flags(true, false).flags(true, true)
	},
	"readiness-kept pod-ready-flapped: only the condition": func(s *timeline) {
		a := s.run()
		s.fault(RestartsKubelet)
		a.liesOnce(withCondition(v1.PodReady, false))
	},
	"ended-stays-ended outcome-changed: it gets a reason": func(s *timeline) {
		a := s.succeeded()
		s.fault(RestartsKubelet)
		a.lies(inPhase(v1.PodSucceeded, "Because"))
	},
	"ended-stays-ended deadline-after-end: it had succeeded in time": func(s *timeline) {
		a := s.succeeded(deadlineOf(30))
		s.wait(40)
		s.fault(RestartsKubelet)
		a.lies(inPhase(v1.PodSucceeded, deadlineExceeded))
	},
	"ended-stays-ended container-state-appeared: it was rejected": func(s *timeline) {
		a := s.create(cpus("3")).reject("OutOfcpu")
		s.wait(5)
		s.fault(RestartsKubelet)
		a.Status.ContainerStatuses = []v1.ContainerStatus{{Name: main, State: v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 137, Reason: statusUnknown}}}}
		a.record()
	},
	"ended-stays-ended container-state-changed: its time moves": func(s *timeline) {
		a := s.succeeded()
		s.fault(RestartsKubelet)
		a.lies(ofMain(func(c *v1.ContainerStatus) { c.State.Terminated.FinishedAt = s.stamp() }))
	},
	"ended-stays-ended unstarted-state-rewritten: it was only created": func(s *timeline) {
		created := func(state v1.ContainerState) func(*v1.PodStatus) {
			return func(p *v1.PodStatus) {
				p.Phase, p.Reason = v1.PodFailed, terminated
				p.ContainerStatuses[0].ContainerID, p.ContainerStatuses[0].State = "containerd://created", state
			}
		}
		a := s.create().pause().write()
		s.fault(ShutsDown, func() {
			a.lies(created(v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 137, Reason: statusUnknown}}))
		})
		s.wait(5)
		s.fault(RestartsKubelet)
		end := a.lie
		a.lies(created(v1.ContainerState{Waiting: &v1.ContainerStateWaiting{}})).lies(end)
	},
	"phase-follows-init not-pending: it turns Running in a shutdown": func(s *timeline) {
		a := s.run(withInit("init")).pause().lies(inPhase(v1.PodRunning, ""))
		s.fault(CutsPower)
		a.write()
		s.fault(ShutsDown, func() { a.lie = nil }, func() { a.box("init").start().a.liesOnce(inPhase(v1.PodRunning, "")).paused = false }, func() { s.wait(5) })
	},
	"phase-follows-init not-pending: it runs again": func(s *timeline) {
		a := s.run(withInit("init"))
		s.fault(CutsPower)
		a.write().box("init").start().a.liesOnce(inPhase(v1.PodRunning, ""))
	},
	"phase-follows-init phase-flaps: between two": func(s *timeline) {
		a := s.run(withInit("first"), withInit("second"))
		s.fault(CutsPower)
		a.write().box("first").start().exit(0).a.liesOnce(inPhase(v1.PodRunning, ""))
	},
	"status-fields-agree ready-after-exit: it has crashed": func(s *timeline) {
		s.run().lies(ofMain(func(c *v1.ContainerStatus) { c.Started = new(true) })).main().exit(1)
	},
	"status-fields-agree no-start-time: ever":              func(s *timeline) { s.create().Status.StartTime = nil },
	"status-fields-agree condition-missing: ever":          func(s *timeline) { s.create().lies(func(p *v1.PodStatus) { p.Conditions = nil }) },
	"status-fields-agree init-not-ready: it has succeeded": func(s *timeline) { s.run(withInit("init")).box("init").flags(false, false) },
	"status-fields-agree started-at-changed: at a restart": func(s *timeline) {
		a := s.run(foreign)
		s.fault(RestartsKubelet)
		a.main().status.State.Running.StartedAt = s.stamp()
	},
	"status-matches-journal wrong-times: it lived longer":            func(s *timeline) { b := s.run().main(); b.began = s.now.Time; b.exit(1) },
	"phase-matches-containers deleted-and-failed-in-success: exit 0": func(s *timeline) { s.run().delete(20).main().exit(0).a.lies(inPhase(v1.PodFailed, "")) },
	"admission admitted-without-room: beside another":                func(s *timeline) { s.run(cpus("2")); s.run(cpus("1")) },
	"back-off too-long: the first restart waits": func(s *timeline) {
		s.run().main().exit(1).a.liesOnce(ofMain(func(c *v1.ContainerStatus) {
			c.LastTerminationState, c.State = c.State, v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 10s restarting"}}
		}))
	},
	"status-matches-journal exit-not-shown: while another pod's probes keep their pace": func(s *timeline) { s.run(probed(LivenessProbe)); exitShownLate(s, 25) },
	"status-matches-journal exit-lost: of a pod's last container":                       func(s *timeline) { s.run(never).main().log(Exit, "1").die(137, statusUnknown) },
	"status-matches-journal wrong-exit-code: 137 with grace left":                       func(s *timeline) { s.run().delete(20).main().log(Term, "").log(Exit, "0").sigkill() },
	"status-matches-journal last-state-missing: it is wiped later": func(s *timeline) {
		a := s.run().main().exit(1).start().a
		s.fault(RestartsKubelet)
		a.lies(ofMain(func(c *v1.ContainerStatus) { c.LastTerminationState = v1.ContainerState{} }))
	},
	"container-end-is-final last-state-changed: 1 becomes 2": func(s *timeline) {
		s.run(foreign).main().exit(1).start().a.lies(ofMain(func(c *v1.ContainerStatus) { c.LastTerminationState.Terminated.ExitCode = 2 }))
	},
	"status-fields-agree wrong-reason: it has succeeded": func(s *timeline) {
		s.run(never).lies(withReason(v1.ContainersReady, "ContainersNotReady", "[main]")).main().exit(0)
		s.wait(5)
	},
	"ready-is-earned not-running: its last pass was long before its exit": func(s *timeline) {
		a := s.run(probed(ReadinessProbe))
		a.main().fails(ReadinessProbe)
		s.wait(60)
		a.main().exit(1).flags(false, true)
	},
	"status-fields-agree wrong-reason: it runs": func(s *timeline) {
		s.create(withInit("setup", holds)).lies(withReason(v1.PodInitialized, "ContainersNotReady", "[setup]"))
	},
	"status-fields-agree not-in-message: a longer name is": func(s *timeline) {
		s.create(withInit("setup", holds)).lies(withReason(v1.PodInitialized, "ContainersNotInitialized", "[setup-2]"))
	},
	"status-fields-agree not-in-message: an init container runs": func(s *timeline) {
		s.create(withInit("setup", holds)).lies(withReason(v1.PodInitialized, "ContainersNotInitialized", "[main]"))
	},
	"status-fields-agree completed-in-failure: exit 1": func(s *timeline) { s.run(foreign).main().die(1, "Completed") },
	"deadline wrong-outcome: long after a restart": func(s *timeline) {
		s.run(deadlineOf(60)).lies(func(p *v1.PodStatus) { p.Reason = "" })
		s.fault(RestartsKubelet)
	},
	"deadline wrong-outcome: by the API alone": func(s *timeline) { s.run(foreign, deadlineOf(30)).lies(func(p *v1.PodStatus) { p.Reason = "" }) },
	"deletion still-runs: past the grace period of the first deletion": func(s *timeline) {
		a := s.run(foreign).pause().delete(5)
		s.wait(2)
		a.delete(0)
	},
	"deletion started-after-deletion: by the API alone": func(s *timeline) {
		b := s.run(foreign).pause().delete(60).main().sigterm()
		s.wait(20)
		b.start().a.paused = false
	},
	"grace-period no-sigterm: deleted while the kubelet was down": func(s *timeline) {
		a := s.run().pause()
		s.fault(RestartsKubelet, func() { a.delete(8) })
		s.wait(8)
		a.main().sigkill().a.paused = false
	},
	"grace-period no-sigterm: for a probe": func(s *timeline) {
		b := s.run(probed(LivenessProbe)).pause().main().fails(LivenessProbe)
		s.wait(6)
		b.sigkill().failing[LivenessProbe], b.a.paused = false, false
	},
	"grace-period killed-early: it has a probe, and the deletion gave it longer": func(s *timeline) {
		b := s.run(lingers, probed(LivenessProbe)).delete(60).main()
		s.wait(22)
		b.sigkill()
	},
	"restart-policy ran-again: OnFailure after exit 0, with a probe that passes": func(s *timeline) {
		s.run(onFailure, foreign, probed(LivenessProbe, overHTTP)).main().exit(0).start()
	},
	"restart-policy never-started: it has its image": func(s *timeline) { s.create(foreign).pause().event("Pulled", `Container image "" already present`) },
	"restart-policy never-started: for a made-up reason": func(s *timeline) {
		s.create().pause().lies(ofMain(func(c *v1.ContainerStatus) { c.State.Waiting.Reason = "Because" }))
	},
	"restart-policy not-restarted: it has a hook":                 func(s *timeline) { s.run(foreign, hooked(PostStart, 0)).pause().main().exit(1) },
	"post-start failure-ignored: by an event":                     func(s *timeline) { s.run(foreign, hooked(PostStart, 0)).event("FailedPostStartHook", "") },
	"post-start shown-running-first: it sleeps, by the API alone": func(s *timeline) { s.run(foreign, hooked(PostStart, 20)) },
	"pre-stop cut-short: it sleeps in a shell":                    func(s *timeline) { s.run(sleepsInShell).delete(20).main().sigterm() },
	"pre-stop cut-short: for a probe": func(s *timeline) {
		b := s.run(hooked(PreStop, 10), probed(LivenessProbe)).pause().main().fails(LivenessProbe)
		s.wait(6)
		b.sigterm().failing[LivenessProbe], b.a.paused = false, false
	},
	"no-unexplained-restart stopped: a sidecar, shortly before the job ends": func(s *timeline) {
		a := s.run(never, withSidecar("sidecar")).pause()
		a.box("sidecar").sigterm()
		s.wait(6)
		a.main().exit(0).a.paused = false
	},
	"init-order before-sidecar: by the API alone, long after a restart": func(s *timeline) {
		a := s.create(foreign, withSidecar("sidecar", foreign, probed(StartupProbe, overHTTP)))
		a.box("sidecar").fails(StartupProbe)
		s.fault(RestartsKubelet)
		s.barrier()
		s.wait(20)
		a.main().start()
	},
	"phase-follows-containers pending-while-running: in a crash loop": func(s *timeline) { s.run().main().exit(1).a.liesOnce(inPhase(v1.PodPending, "")) },
	"restart-count count-jumped: by the API alone":                    func(s *timeline) { b := s.run(foreign).main().exit(1); b.status.RestartCount++; b.start() },
	"pod-ip ip-changed: with a container's restart":                   func(s *timeline) { s.run().main().exit(1).a.sandbox++ },
	"pod-ip ip-changed: long after a power cut": func(s *timeline) {
		a := s.run()
		s.fault(CutsPower)
		s.wait(20)
		a.main().exit(1).a.sandbox++
	},
	"eviction-has-cause preempted-for-nothing: for a critical pod that had long been running": func(s *timeline) {
		a := s.run()
		s.run(critical)
		s.wait(120)
		a.stop(preempting)
	},
	"grace-period no-sigterm: of a young container that was known to run": func(s *timeline) {
		a := s.create().pause()
		a.main().start()
		a.delete(10)
		s.wait(10)
		a.main().sigkill().a.paused = false
	},
	"grace-period no-sigterm: in a short grace period": func(s *timeline) {
		a := s.run().pause().delete(4)
		s.wait(4)
		a.main().sigkill().a.paused = false
	},
	"grace-period no-sigterm: of a young container at its deadline": func(s *timeline) {
		a := s.run(deadlineOf(30)).pause()
		s.wait(12)
		a.main().exit(1).start()
		s.wait(23)
		a.main().sigkill().a.paused = false
	},
	"grace-period no-sigterm: for a new image": func(s *timeline) {
		a := s.run().change(toNewImage)
		s.wait(20)
		a.main().sigkill()
	},
	"grace-period no-sigterm: after the preStop hook, for a failed probe": func(s *timeline) {
		b := s.run(probed(LivenessProbe), hooked(PreStop)).pause().main().fails(LivenessProbe)
		s.wait(6)
		b.log(PreStop, "begin").log(PreStop, "pass").a.unprobed = true
		s.wait(20)
		clear(b.failing)
		b.sigkill().a.paused, b.a.unprobed = false, false
	},
	"no-unexplained-restart stopped: long after it took a new image": func(s *timeline) {
		b := s.run().change(toNewImage).main().sigterm().start()
		s.wait(60)
		s.fault(RestartsKubelet)
		b.sigterm()
	},
	"no-unexplained-restart stopped: long after all were restarted": func(s *timeline) {
		a := s.run(restartsAllOn42, withOther())
		a.restartAll()
		s.wait(90)
		a.box("other").sigterm()
	},
	"no-unexplained-restart stopped: long after the shutdown that it followed": func(s *timeline) {
		s.fault(ShutsDown)
		s.run().main().sigterm()
	},
	"restart-policy ran-again: Never, long after it took a new image": func(s *timeline) {
		b := s.run(never).change(toNewImage).main().sigterm().start()
		s.wait(60)
		b.exit(0).start()
	},
	"restart-policy ran-again: Never, long after all were restarted": func(s *timeline) {
		a := s.run(never, restartsAllOn42, withOther())
		a.restartAll()
		s.wait(90)
		a.box("other").exit(0).start()
	},
	"init-runs-once ran-again: twice after a power cut, by the API alone": func(s *timeline) {
		a := s.run(foreign, withInit("init", foreign)).pause()
		s.fault(CutsPower)
		s.wait(4)
		a.paused = false
		s.wait(20)
		a.box("init").start()
	},
	"init-order before-sidecar: it is not back after a power cut, by the API alone": func(s *timeline) {
		a := s.run(foreign, withSidecar("sidecar", foreign)).pause()
		s.fault(CutsPower)
		s.wait(5)
		a.main().start().a.paused = false
	},
	"post-start skipped: after a power cut": func(s *timeline) {
		a := s.run(hooked(PostStart))
		s.fault(CutsPower)
		a.main().begin().show()
	},
	"post-start skipped: after a power cut that followed a runtime restart": func(s *timeline) {
		a := s.run(hooked(PostStart))
		s.fault(RestartsRuntime)
		s.fault(CutsPower)
		a.main().begin().show()
	},
	"post-start skipped: in a pod that came after a kubelet restart": func(s *timeline) {
		s.fault(RestartsKubelet)
		s.create(hooked(PostStart)).main().begin().show()
	},
	"restart-count count-jumped: at a power cut, by the API alone": func(s *timeline) {
		a := s.run(foreign)
		s.fault(CutsPower)
		a.main().skipCount()
	},
	"restart-count count-jumped: long after a kubelet restart, by the API alone": func(s *timeline) {
		a := s.run(foreign)
		s.fault(RestartsKubelet)
		s.wait(20)
		a.main().exit(1).skipCount()
	},
	"restart-count count-differs: in a pod that is deleted later": func(s *timeline) {
		a := s.run()
		s.fault(CutsPower)
		a.main().skipCount()
		s.wait(20)
		a.delete(20)
	},
	"sidecars-stop-last sidecar-first: an earlier run had failed its probe": func(s *timeline) {
		a := s.run(lingers, withSidecar("sidecar", foreign, probed(LivenessProbe, overHTTP)))
		b := a.box("sidecar").fails(LivenessProbe)
		s.wait(7)
		clear(b.failing)
		s.wait(60)
		a.delete(20)
		b.sigterm()
	},
	"no-unexplained-restart probe-had-not-failed: only the run before had, by the counters": func(s *timeline) {
		b := s.run(foreign, probed(LivenessProbe, overHTTP)).main().fails(LivenessProbe)
		s.wait(7)
		clear(b.failing)
		s.wait(60)
		b.a.event("Killing", "Container main failed liveness probe").main().sigterm()
	},
	"probe-timing before-initial-delay: by the counters": func(s *timeline) {
		a := s.create(foreign, probed(ReadinessProbe, overHTTP, func(p *v1.Probe) { p.InitialDelaySeconds = 30 }))
		a.main().ReadinessProbe.InitialDelaySeconds = 0
	},
	"pod-ip host-ip-lost: for good": func(s *timeline) { s.run().liesOnce(func(p *v1.PodStatus) { p.HostIP = "10.1.0.1" }) },
	"readiness-kept gate-lost: it was closed": func(s *timeline) {
		a := s.run(gated)
		s.fault(RestartsKubelet)
		a.lies(func(p *v1.PodStatus) { p.Conditions = p.Conditions[:indexOf(p, gate)] })
	},
	"status-fields-agree no-transition-time: as it runs": func(s *timeline) {
		s.run().lies(func(p *v1.PodStatus) { setCondition(p, v1.PodInitialized, true).LastTransitionTime.Reset() })
	},
	"readiness-kept transition-time-moved: it has no probe": func(s *timeline) {
		a := s.run()
		s.fault(RestartsKubelet)
		a.liesOnce(func(p *v1.PodStatus) { setCondition(p, v1.PodReady, true).LastTransitionTime = s.stamp() })
	},
	"ready-is-earned readiness-not-passed: once a restarted kubelet has long been probing": func(s *timeline) {
		a := s.failing(ReadinessProbe)
		s.fault(RestartsKubelet)
		s.wait(30)
		a.main().flags(true, true)
	},
	"init-runs-once ran-again: just before a power cut": func(s *timeline) {
		s.run(withInit("init")).box("init").start()
		s.fault(CutsPower)
	},
	"empty-dir-kept data-lost: just before a power cut": func(s *timeline) {
		s.run().main().log(Volume, "new:data").exit(1).start().log(Volume, "new:data")
		s.fault(CutsPower)
	},
	"kubelet-stays-up kubelet-exited: after a restart that was meant": func(s *timeline) {
		s.run()
		s.kubeletStarted(1)
		s.fault(RestartsKubelet)
		s.kubeletStarted(2)
		s.kubeletStarted(3)
	},
	"nothing-leaks left-on-node: a sandbox": func(s *timeline) { s.gone().search(Collected, "sandbox") },
	"status-settles written-again: a condition's time is renewed": func(s *timeline) {
		renewTimes(s.run(), maxIdleWrites+1)
	},
	"empty-dir-kept data-lost: as it runs":       func(s *timeline) { s.run().main().log(Volume, "new:data").log(Volume, "lost:data") },
	"empty-dir-kept data-lost: between two runs": func(s *timeline) { s.run().main().log(Volume, "new:data").exit(1).start().log(Volume, "new:data") },
}

func TestEachBreachBreaksOneRuleAlone(t *testing.T) {
	for name, tell := range breaches {
		t.Run(name, func(t *testing.T) {
			s := newTimeline()
			tell(s)
			s.end()
			want, _, _ := strings.Cut(name, ":")
			found := findings(replay(s.records))
			// A container that outlives both of its deletions also shows the known bug about the second.
			if strings.HasSuffix(name, "of the first deletion") {
				found = slices.DeleteFunc(found, func(f string) bool { return f == "grace-period shorter-grace-ignored" })
			}
			if !slices.Equal(found, []string{want}) {
				t.Errorf("found %q", found)
			}
		})
	}
}

func TestEachRuleHasABreachAndASource(t *testing.T) {
	broken := map[RuleID]bool{}
	for name := range breaches {
		broken[RuleID(strings.Fields(name)[0])] = true
	}
	for _, rule := range Rules() {
		if !broken[rule.ID] || rule.Source.Link == "" || rule.Claim == "" || rule.Needs == "" {
			t.Errorf("%s lacks a history that breaks it, a source, a claim or what it needs", rule.ID)
		}
	}
}

// withSandboxes has the runtime show that many for a pod, for a long time.
func withSandboxes(a *actor, count int) {
	for range 20 {
		a.timeline.readRuntime()
		last := &a.timeline.records[len(a.timeline.records)-1]
		found := last.Observation.(Runtime)
		found.Sandboxes = map[string]int{a.Name: count}
		last.Observation = found
		a.timeline.wait(8)
		a.timeline.barrier()
	}
}

// failsToStart has a pod's container wait with a reason for minutes, on a node with some images.
func failsToStart(s *timeline, reason string, images []string, options ...option) {
	s.create(options...).pause().lies(ofMain(func(c *v1.ContainerStatus) { c.State.Waiting = &v1.ContainerStateWaiting{Reason: reason} }))
	for range 3 {
		s.add(Runtime{Node: worker, Asked: s.now, Images: images})
		s.wait(60)
	}
	s.add(Runtime{Node: worker, Asked: s.now, Images: images})
	s.barrier()
}

func rejectedWithMessage(a *actor, reason string) {
	a.Status = v1.PodStatus{Phase: v1.PodFailed, Reason: reason, Message: "Pod was rejected: ", QOSClass: a.Status.QOSClass, StartTime: a.Status.StartTime, ObservedGeneration: a.Generation}
	a.ended, a.mute = true, true
	a.record()
}
