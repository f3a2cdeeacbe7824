package lifecycle

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestWhatCannotBeSeenIsCountedAndNotExcused(t *testing.T) {
	for name, tc := range map[string]struct {
		rule RuleID
		tell func(*timeline)
	}{
		"a kill with no counters and no event": {NoUnexplained, func(s *timeline) {
			s.uncounted = true
			s.run(probed(LivenessProbe, overHTTP)).main().sigterm()
		}},
		"an eviction of a pod with a storage limit": {EvictionHasCause, func(s *timeline) {
			s.run(withVolume(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("1Mi"))}})).stop(evicted)
		}},
		"a pull of an image that the node may lack": {RestartPolicy, func(s *timeline) { failsToStart(s, "ErrImagePull", nil) }},
		"a program that may be unable to start":     {RestartPolicy, func(s *timeline) { failsToStart(s, "RunContainerError", nil, foreign) }},
		"a rejection for a vendor's own reason":     {Admission, func(s *timeline) { rejectedWithMessage(s.create(), "Unlicensed") }},
		"no hook in a grace period of a second": {PreStopHook, func(s *timeline) {
			a := s.run(hooked(PreStop), func(spec *v1.PodSpec, _ *v1.Container) { spec.TerminationGracePeriodSeconds = new(int64(1)) }).pause().delete(1)
			s.wait(2)
			a.main().sigterm().a.paused = false
		}},
		"a death in a fault of unknown effect": {NoUnexplained, func(s *timeline) {
			a := s.run()
			s.fault(UnknownEffect, func() { a.main().sigkill() })
		}},
		"a signal's exit code with no journal and no event": {NoUnexplained, func(s *timeline) { s.run(foreign).main().sigkill() }},
		"a kill that ends a Never pod, with no counters": {NoUnexplained, func(s *timeline) {
			s.uncounted = true
			s.run(never, foreign, probed(LivenessProbe, overHTTP)).event("Killing", "Stopping container main").main().sigterm()
		}},
		"a restart after exit 0 with no counters": {RestartPolicy, func(s *timeline) {
			s.uncounted = true
			s.run(onFailure, foreign, probed(LivenessProbe, overHTTP)).main().exit(0).start()
		}},
		"no SIGTERM in a stop that a fault met": {GracePeriod, func(s *timeline) {
			a := s.run().pause().delete(20)
			s.fault(RestartsRuntime)
			s.wait(20)
			a.main().sigkill().a.paused = false
		}},
		"a count that skips one at a fault, with no journal": {RestartCount, func(s *timeline) {
			a := s.run(foreign)
			s.fault(RestartsKubelet, func() { a.main().exit(1) })
			a.main().skipCount()
		}},
		"a sidecar's count that stays after a power cut": {RestartCount, func(s *timeline) {
			b := s.run(withSidecar("sidecar", foreign)).box("sidecar")
			s.fault(CutsPower)
			s.wait(20)
			b.exit(1).status.RestartCount--
			b.start()
		}},
		"no reason for a deadline that a fault met": {Deadline, func(s *timeline) {
			a := s.run(deadlineOf(20))
			s.fault(RestartsKubelet)
			a.lies(func(p *v1.PodStatus) { p.Reason = "" })
		}},
		"a pod on a node that shows no sign of a kubelet": {RestartPolicy, func(s *timeline) {
			s.create(func(p *v1.PodSpec, _ *v1.Container) { p.NodeName = "ghost" }).pause().mute = true
		}},
		"a restart that is due on a node that stays unready": {RestartPolicy, func(s *timeline) {
			a := s.run().pause()
			s.editNode(func(n *NodeStatus) { n.Ready = false })
			a.main().exit(1)
		}},
		"a container that may be waiting for its image": {RestartPolicy, func(s *timeline) { s.create(foreign).pause() }},
		"a hook whose command the image may lack":       {PreStopHook, func(s *timeline) { s.run(foreign, sleepsInShell).delete(20).main().sigterm() }},
		"a hook of a container that exits 0":            {PreStopHook, func(s *timeline) { s.run(foreign, hooked(PreStop, 10)).delete(20).main().exit(0) }},
		"a sidecar that exits 0 first":                  {SidecarsStopLast, func(s *timeline) { s.run(withSidecar("sidecar", foreign)).delete(20).box("sidecar").exit(0) }},
		"a late status with no sentinel":                {StatusIsTrue, func(s *timeline) { exitShownLate(s, 25) }},
		"a container with no journal":                   {StatusIsTrue, func(s *timeline) { s.run(foreign) }},
	} {
		s := newTimeline()
		tc.tell(s)
		s.end()
		m := replay(s.records)
		for _, o := range m.Outcomes() {
			if o.Rule == tc.rule && len(o.NotJudged) == 0 || len(o.Findings) > 0 {
				t.Errorf("%s: found %q, and %s left %v not judged", name, findings(m), o.Rule, o.NotJudged)
			}
		}
	}
}
