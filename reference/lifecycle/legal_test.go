package lifecycle

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func asMirror(a *actor) *actor {
	a.Annotations = map[string]string{v1.MirrorPodAnnotationKey: "hash"}
	return a.write()
}

// abandon is the control plane's failing of a pod whose node is cut off.
func abandon(a *actor) *actor {
	a.timeline.editNode(func(n *NodeStatus) { n.Ready = false })
	a.lies(func(p *v1.PodStatus) {
		p.Phase, setCondition(p, v1.DisruptionTarget, true).Reason = v1.PodFailed, "DeletionByPodGC"
		setCondition(p, v1.PodReady, false)
	})
	a.mute = true
	return a
}

// cancelStart has a restart of the kubelet meet the start of a container, which the runtime then disowns.
func cancelStart(b *box, exits bool) {
	b.a.timeline.fault(RestartsKubelet, func() { b.begin() })
	if exits {
		b.log(Exit, "0")
	}
	b.a.mute = true
	b.show().die(128, startError)
	b.a.mute = false
	b.a.write()
}

func killedByProbe(s *timeline, options ...option) *box {
	b := s.run(append(options, probed(LivenessProbe))...).main().fails(LivenessProbe)
	s.wait(8)
	b.failing[LivenessProbe] = false
	return b
}

func restartedAll(s *timeline) {
	s.run(withInit("init"), restartsAllOn42, never, withOther()).restartAll()
}

func newImage(s *timeline, options ...option) {
	s.run(options...).change(func(p *v1.PodSpec) { p.Containers[0].Image = "new" }).main().sigterm().start()
}

func cut(options ...option) func(*timeline) {
	return func(s *timeline) {
		s.run(options...)
		s.fault(CutsPower)
	}
}

// startsAsPowerIsCut has the main container start between the first record of a power cut and the cut itself.
func startsAsPowerIsCut(s *timeline, before func(init *box)) *actor {
	a := s.create(withInit("init")).pause()
	before(a.box("init").start())
	s.add(Fault{Node: worker, Effect: CutsPower})
	a.main().start()
	a.meet(CutsPower)
	s.wait(1)
	s.add(Fault{Node: worker, Effect: CutsPower, Ended: true})
	a.paused = false
	return a
}

func shutDown(options ...option) func(*timeline) {
	return func(s *timeline) {
		s.run(options...)
		s.fault(ShutsDown, func() { s.wait(5) })
	}
}

func evictedAtOnce(options ...option) func(*timeline) {
	return func(s *timeline) {
		a := s.run(options...)
		s.editNode(func(n *NodeStatus) { n.Pressure = true })
		a.event(evicted, "").stop(evicted).main().sigkill()
	}
}

func slowHook(s *timeline) {
	b := s.create(hooked(PostStart)).main().begin().log(PostStart, "begin")
	s.wait(8)
	b.log(PostStart, "pass").show()
}

func deletedWhileDown(options ...option) func(*timeline) {
	return func(s *timeline) {
		a := s.run(options...).delete(20)
		s.wait(10)
		s.fault(RestartsKubelet)
		a.stopAt, a.main().termedAt = s.now.Time, a.main().askedAt
	}
}

func rejectedAtRestart(s *timeline) {
	a := s.run(port80)
	a.main().exit(1)
	s.wait(5)
	s.kubelet(priorityOrderGate)
	s.fault(RestartsKubelet, func() { s.create(port80) })
	s.wait(1)
	a.reject("NodePorts")
}

func lateStatus(options ...option) func(*timeline) {
	return func(s *timeline) {
		a := s.run(options...).pause()
		a.mute = true
		a.main().exit(1)
		s.readRuntime()
		s.wait(6)
		s.barrier()
		a.mute, a.paused = false, false
	}
}

// legal holds, for each rule, a history for each of its exceptions, in their order.
var legal = map[RuleID][]func(s *timeline){
	InitOrder: {
		func(s *timeline) {
			a := s.create(withSidecar("sidecar"))
			a.main().begin()
			a.box("sidecar").start()
			a.main().show()
		},
		func(s *timeline) {
			a := s.create(withSidecar("sidecar", probed(StartupProbe)))
			a.box("sidecar").fails(StartupProbe)
			s.wait(15)
			s.fault(RestartsKubelet)
			a.box("sidecar").flags(true, true)
		},
		func(s *timeline) { startsAsPowerIsCut(s, func(init *box) { init.exit(0) }) },
	},
	InitRunsOnce: {func(s *timeline) {
		cut(withInit("init"))(s)
		restartedAll(s)
		cancelStart(s.create(withInit("init")).box("init"), true)
	}},
	RestartPolicy: {
		func(s *timeline) {
			b := s.run(onFailure, lingers, probed(LivenessProbe)).main().fails(LivenessProbe)
			s.wait(8)
			b.exit(0).start().failing[LivenessProbe] = false
		},
		func(s *timeline) { newImage(s, never) },
		func(s *timeline) {
			b := s.run(onFailure).main().log(Exit, "0")
			s.fault(CutsPower, func() { b.die(255, "Unknown") })
		},
		restartedAll,
		func(s *timeline) {
			s.create(withVolume(v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{}})).pause()
			s.create(foreign).pause()
		},
	},
	BackOff: {
		func(s *timeline) {
			b := s.run().main().exit(1).start()
			s.fault(RestartsKubelet)
			s.wait(5)
			b.exit(1).start()
			s.wait(601)
			b.exit(1).start()
			b.a.change(func(spec *v1.PodSpec) {
				spec.Containers[0].Resources.Limits = v1.ResourceList{v1.ResourceCPU: resource.MustParse("1")}
			})
			b.a.lies(func(p *v1.PodStatus) {
				p.Conditions = append(p.Conditions, v1.PodCondition{Type: v1.PodResizePending, LastTransitionTime: metav1.Unix(1, 0), Status: v1.ConditionTrue, ObservedGeneration: p.ObservedGeneration})
			})
			s.wait(15)
			b.exit(1).start()
			s.wait(15)
			b.a.lies(nil)
			b.exit(1).start()
		},
		func(s *timeline) {
			s.kubelet("ReduceDefaultCrashLoopBackOffDecay")
			b := s.run().pause().main().exit(1).start().exit(1)
			s.wait(1)
			b.start().a.paused = false
		},
		func(s *timeline) {
			b := s.run(probed(LivenessProbe)).main().exit(1).start()
			s.wait(15)
			b.fails(LivenessProbe).a.pause()
			s.wait(6)
			b.sigterm().start().failing[LivenessProbe], b.a.paused = false, false
		},
	},
	NoUnexplained: {
		func(s *timeline) {
			s.run().main().exit(1).start().die(137, "OOMKilled")
			cancelStart(s.create().main(), false)
		},
		func(s *timeline) {
			killedByProbe(s)
			s.run(foreign, probed(LivenessProbe, overHTTP)).main().fails(LivenessProbe)
		},
		func(s *timeline) {
			b := s.create(hooked(PostStart)).main().begin().log(PostStart, "begin").log(PostStart, "fail")
			b.a.mute = true
			b.show().sigterm().a.mute = false
			b.a.write()
		},
		func(s *timeline) { newImage(s) },
		func(s *timeline) {
			s.run().delete(20)
			s.run(deadlineOf(20))
			s.run(never, withSidecar("sidecar")).main().exit(0)
			evictedAtOnce()(s)
		},
		func(s *timeline) {
			cut()(s)
			shutDown()(s)
		},
		func(s *timeline) { replacedBy(s, "v1.36.3") },
	},
	TerminalIsFinal: {
		func(s *timeline) {
			a := abandon(s.run())
			s.barrier()
			a.main().exit(1)
		},
		func(s *timeline) {
			a := asMirror(s.create(never))
			s.wait(5)
			a.main().exit(0)
			s.wait(5)
			s.fault(RestartsKubelet)
			a.ended, a.stopAt, a.main().due = false, a.main().askedAt, true
			a.main().start()
		},
	},
	ContainerEnd: {func(s *timeline) {
		a := s.run(foreign).delete(20)
		a.main().die(137, statusUnknown).die(143, "Error")
	}},
	ReadyIsEarned: {
		func(s *timeline) { s.run(withInit("init")) },
		func(s *timeline) {
			b := s.failing(ReadinessProbe).main()
			b.log(ReadinessProbe, "pass").log(ReadinessProbe, "fail").log(ReadinessProbe, "fail").log(ReadinessProbe, "fail").flags(true, true)
		},
	},
	ProbesRun: {
		func(s *timeline) {
			s.failing(StartupProbe, probed(LivenessProbe))
			s.run(probed(StartupProbe))
		},
		func(s *timeline) {
			killedByProbe(s, lingers)
			s.run(lingers, probed(LivenessProbe)).delete(70)
		},
	},
	ProbeTiming: {
		func(s *timeline) {
			b := s.failing(ReadinessProbe).main()
			for range 20 {
				b.log(ReadinessProbe, "fail")
			}
		},
		func(s *timeline) {
			s.run(probed(LivenessProbe)).main().log(LivenessProbe, "pass").log(LivenessProbe, "pass")
		},
	},
	UnreadyHasCause: {
		func(s *timeline) {
			s.run(lingers).delete(20).main().flags(true, false)
			s.run(probed(ReadinessProbe)).main().flags(true, false).exit(1)
		},
		func(s *timeline) {
			a := s.run(probed(StartupProbe))
			s.fault(RestartsKubelet)
			a.main().flags(false, true)
		},
	},
	PostStartHook: {func(s *timeline) {
		b := s.create(hooked(PostStart)).main().begin().log(PostStart, "begin")
		s.fault(RestartsKubelet)
		b.log(PostStart, "begin").log(PostStart, "pass").show()
	}},
	PreStopHook: {
		func(s *timeline) {
			b := s.run(hooked(PreStop)).pause().delete(10).main().log(PreStop, "begin")
			s.wait(10)
			b.sigterm().a.paused = false
		},
		func(s *timeline) { s.run(hooked(PreStop)).delete(0).main().sigterm() },
		deletedWhileDown(lingers, hooked(PreStop)),
	},
	GracePeriod: {
		evictedAtOnce(),
		deletedWhileDown(lingers),
		func(s *timeline) {
			a := s.create().pause()
			a.main().begin()
			a.delete(10).main().show()
			s.wait(10)
			a.main().sigkill().a.paused = false
		},
		func(s *timeline) {
			b := s.run(lingers, hooked(PreStop)).pause().delete(10).main().log(PreStop, "begin")
			s.wait(10)
			b.sigterm()
			s.wait(2)
			b.sigkill().a.paused = false
		},
	},
	SidecarsStopLast: {
		func(s *timeline) {
			a := s.run(lingers, withSidecar("sidecar")).pause().delete(10)
			a.main().sigterm()
			s.wait(10)
			a.box("sidecar").sigterm().a.paused = false
		},
		func(s *timeline) {
			s.run(withSidecar("sidecar", probed(LivenessProbe))).box("sidecar").fails(LivenessProbe)
		},
	},
	Deletion: {
		func(s *timeline) {
			s.create().delete(20).main().start()
			s.run(lingers, withSidecar("sidecar")).delete(8).box("sidecar").exit(1).start()
		},
		func(s *timeline) { s.run(lingers).delete(20).delete(0) },
		func(s *timeline) {
			a := s.run().pause()
			s.fault(ShutsDown)
			a.paused = false
			s.fault(CutsPower)
		},
	},
	Deadline: {func(s *timeline) {
		s.succeeded(deadlineOf(30))
		s.run(lingers, deadlineOf(20)).delete(20)
	}},
	Admission: {
		func(s *timeline) {
			s.editNode(func(n *NodeStatus) { n.Labels = map[string]string{"pool": "b"} })
			s.create(selecting("b")).reject("NodeAffinity")
		},
		func(s *timeline) {
			s.succeeded(port80, cpus("2"))
			s.create(port80).reject("NodePorts")
			s.create(cpus("1")).reject("OutOfcpu")
		},
	},
	HostPorts: {rejectedAtRestart},
	StatusIsTrue: {
		func(s *timeline) {
			b := s.run().main().log(Exit, "1")
			s.fault(CutsPower, func() { b.die(255, "Unknown") })
		},
		func(s *timeline) { s.run().delete(2).main().log(Term, "").log(Exit, "143").sigkill() },
		func(s *timeline) {
			a := s.create()
			a.mute = true
			a.main().start().exit(1).start().a.mute = false
		},
		slowHook,
		func(s *timeline) {
			b := s.run().pause().main().exit(1)
			s.fault(RestartsKubelet)
			waiting := v1.ContainerState{Waiting: &v1.ContainerStateWaiting{}}
			b.status.LastTerminationState, b.status.State = b.status.State, waiting
			b.status.ContainerID, b.status.RestartCount = "containerd://only-created", 1
			b.a.write()
			b.status.LastTerminationState, b.status.RestartCount = waiting, 2
			b.start().a.paused = false
		},
	},
	RuntimeAgrees: {lateStatus(foreign)},
	RestartCount: {
		func(s *timeline) { cancelStart(s.create().main(), false) },
		func(s *timeline) {
			a := s.create()
			s.fault(CutsPower)
			a.main().status.RestartCount = 1
		},
		func(s *timeline) {
			cut(withInit("init"))(s)
			s.actors[0].write().lies(func(p *v1.PodStatus) { p.InitContainerStatuses[0].RestartCount = 0 })
		},
		rejectedAtRestart,
	},
	EndPhase: {func(s *timeline) { abandon(s.run()) }},
	Phase:    {cut(withInit("init")), func(s *timeline) { s.run().delete(20) }},
	Conditions: {
		func(s *timeline) {
			a := s.run(gated)
			a.gateOpen = true
			a.write().lies(withCondition(v1.PodReady, true)).gateOpen = false
			s.wait(5)
			a.lies(nil)
		},
		func(s *timeline) {
			a := s.run()
			s.editNode(func(n *NodeStatus) { n.Ready = false })
			a.liesOnce(withCondition(v1.PodReady, false))
			s.editNode(func(n *NodeStatus) { n.Ready = true })
			s.run(lingers).delete(20).lies(withCondition(v1.PodReady, false))
		},
	},
	PodIP: {func(s *timeline) {
		ip := s.run(onHostNetwork).Status.PodIP
		s.create(onHostNetwork).lies(func(p *v1.PodStatus) { p.PodIP = ip })
	}, cut()},
	Generation: {
		func(s *timeline) {
			a := s.run().change(func(*v1.PodSpec) {})
			for _, observed := range []int64{2, 0} {
				a.lies(func(p *v1.PodStatus) {
					setCondition(p, v1.DisruptionTarget, true).ObservedGeneration = max(1, observed)
					setCondition(p, v1.PodScheduled, true).ObservedGeneration = observed
				})
			}
		},
		func(s *timeline) {
			a := abandon(s.run().change(func(*v1.PodSpec) {}).write())
			a.Status.ObservedGeneration = 1
			a.record()
		},
		func(s *timeline) { s.succeeded().change(func(*v1.PodSpec) {}) },
	},
	StartTime: {func(s *timeline) {
		a := asMirror(s.run())
		s.fault(RestartsKubelet)
		a.Status.StartTime = new(s.stamp())
	}},
	ContainersKept: {
		func(s *timeline) {
			a := s.run(foreign)
			s.fault(RestartsKubelet, func() { a.delete(20) })
		},
		func(s *timeline) {
			rejectedAtRestart(s)
			s.kubelet()
			a := s.run()
			s.editNode(func(n *NodeStatus) { n.Taints = []v1.Taint{{Key: "out", Effect: v1.TaintEffectNoExecute}} })
			s.fault(RestartsKubelet)
			a.reject("TaintToleration")
		},
	},
	ReadinessKept: {
		func(s *timeline) {
			a := s.run(probed(ReadinessProbe))
			s.fault(RestartsKubelet, func() { a.main().fails(ReadinessProbe) })
		},
		func(s *timeline) {
			a := s.run(gated, probed(ReadinessProbe))
			s.fault(RestartsKubelet)
			a.main().flags(true, false)
		},
		func(s *timeline) {
			s.kubelet("ChangeContainerStatusOnKubeletRestart")
			a := s.run(probed(ReadinessProbe))
			s.fault(RestartsKubelet)
			a.main().flags(true, false)
		},
	},
	FieldsAgree: {
		func(s *timeline) { s.run(withInit("init")) },
		func(s *timeline) {
			a := s.run(foreign).pause().delete(20)
			a.mute = true
			a.main().die(137, statusUnknown).flags(true, true).a.mute = false
			a.write().main().flags(false, false).a.paused = false
		},
		func(s *timeline) {
			s.run(deadlineOf(5)).lies(withReason(v1.ContainersReady, "ContainersNotReady", "[main]"))
			s.wait(20)
		},
		func(s *timeline) { s.failing(ReadinessProbe).lies(withReason(v1.ContainersReady, "", "")) },
		func(s *timeline) {
			s.run(withInit("init", holds)).box("init").exit(1).start().exit(1).a.liesOnce(ofMain(endedUnseen)).pause().delete(20).paused = false
		},
	},
	EndedStaysEnded: {func(s *timeline) {
		a := s.run(never)
		a.main().exit(0)
		s.wait(2)
		s.fault(RestartsKubelet)
		a.lies(ofMain(func(c *v1.ContainerStatus) { c.State.Terminated.FinishedAt = s.stamp() }))
	}},
	PhaseFollowsInit: {func(s *timeline) {
		a := s.run(withInit("init")).pause().lies(inPhase(v1.PodRunning, ""))
		s.fault(CutsPower)
		a.write()
		s.fault(ShutsDown, func() { a.box("init").start().exit(0).a.lie, a.paused = nil, false }, func() { s.wait(5) })
	}},
	NothingLeaks: {
		func(s *timeline) { s.gone().search(time.Minute, "sandbox").search(time.Minute, "") },
		func(s *timeline) {
			s.gone().search(time.Minute, "logs").fault(RestartsKubelet)
			s.search(2*time.Minute, "logs").search(time.Second, "")
		},
	},
	StatusSettles: {
		func(s *timeline) {
			a := s.run()
			renewTimes(a, maxIdleWrites)
			s.fault(RestartsKubelet)
			renewTimes(a, maxIdleWrites)
		},
		func(s *timeline) {
			a := s.run()
			for i := range 2 * maxIdleWrites {
				s.wait(1)
				a.lies(func(status *v1.PodStatus) { status.Message = []string{"back", "forth"}[i%2] })
			}
		},
	},
	KubeletStaysUp: {
		func(s *timeline) {
			s.run()
			s.kubeletStarted(1)
			s.fault(RestartsKubelet)
			s.kubeletStarted(3)
			s.kubeletStarted(3)
		},
	},
	EmptyDirKept: {
		func(s *timeline) {
			b := s.run(withVolume(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}})).main().log(Volume, "new:data")
			s.wait(5)
			s.fault(CutsPower)
			b.start().log(Volume, "new:data")
		},
		func(s *timeline) {
			s.run(lingers).main().log(Volume, "new:data").a.delete(0).main().log(Volume, "lost:data")
		},
	},
}

func TestEachExceptionIsLegal(t *testing.T) {
	for _, rule := range Rules() {
		if len(legal[rule.ID]) != len(rule.Exceptions) {
			t.Errorf("%s has %d exceptions, and %d histories of them", rule.ID, len(rule.Exceptions), len(legal[rule.ID]))
			continue
		}
		for i, tell := range legal[rule.ID] {
			t.Run(fmt.Sprint(rule.ID, " ", i+1), func(t *testing.T) {
				s := newTimeline()
				tell(s)
				s.end()
				for _, o := range replay(s.records).Outcomes() {
					for _, f := range o.Findings {
						// One of the exceptions is about what follows from another rule's known bug.
						if o.Rule == rule.ID || !f.Known() {
							t.Errorf("%s\n%s %s: %s", rule.Exceptions[i], f.Rule, f.Symptom, f.Message)
						}
					}
				}
			})
		}
	}
}

// A real reboot is recorded as over only when podproof has a pod on the node again.
func TestPodsThatStartAgainBeforeTheLastRecordOfAPowerCutAreAlive(t *testing.T) {
	for name, before := range map[string]func(*timeline, ...option) *actor{"running": (*timeline).run, "yet to start": (*timeline).create} {
		s := newTimeline()
		before(s, withInit("init"), withSidecar("sidecar"), probed(ReadinessProbe))
		before(s, foreign, withInit("init", foreign))
		s.fault(CutsPower, func() {
			s.down = false
			for _, a := range s.actors {
				a.write()
			}
			s.wait(10)
		})
		s.end()
		if found := findings(replay(s.records)); len(found) > 0 {
			t.Errorf("%s: found %q", name, found)
		}
	}
}

// replacedBy has a kubelet of some version replace a container that it finds.
func replacedBy(s *timeline, version string) {
	a := s.run()
	s.fault(RestartsKubelet, func() { s.add(Kubelet{Node: worker, Version: version}) })
	a.main().sigterm().start()
}
