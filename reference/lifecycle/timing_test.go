package lifecycle

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyASentinelMakesASlowKubeletOverdue(t *testing.T) {
	s := newTimeline()
	s.run(probed(LivenessProbe)).unprobed = true
	s.wait(20)
	s.add(Barrier{})
	m := replay(s.records)
	if pending := m.Pending(s.now.Time); len(findings(m)) > 0 || len(pending) != 1 || pending[0].Rule != ProbesRun || pending[0].Deadline.After(s.now.Time) {
		t.Errorf("with no sentinel it found %q, and has %+v pending", findings(m), pending)
	}
	s.barrier()
	if found := findings(replay(s.records)); len(found) != 1 {
		t.Errorf("after a sentinel it found %q", found)
	}
}

func TestProbesOnPaceProveNothingWhileASentinelIsUnderWay(t *testing.T) {
	for sentinel, want := range map[bool]int{false: 1, true: 0} {
		s := newTimeline()
		s.run(probed(LivenessProbe))
		s.run().pause().main().exit(1)
		if sentinel {
			s.add(SentinelCreated{Node: worker})
		}
		s.wait(45) // Past Unhurried and Prompt, and short of Stall.
		s.add(Barrier{})
		if found := findings(replay(s.records)); len(found) != want {
			t.Errorf("with a sentinel under way (%t), it found %q", sentinel, found)
		}
	}
}

func TestAChangeUnderWayAtTheEndIsNotJudged(t *testing.T) {
	for name, tell := range map[string]func(*timeline){
		"Ready before its probe's line": func(s *timeline) { s.failing(ReadinessProbe).main().flags(true, true) },
		"a start before its status":     func(s *timeline) { s.run().main().exit(1).begin() },
		"SIGTERM before its cause":      func(s *timeline) { s.run().main().sigterm() },
	} {
		s := newTimeline()
		tell(s)
		s.add(End{})
		if found := findings(replay(s.records)); len(found) > 0 {
			t.Errorf("%s: found %q", name, found)
		}
	}
}

func TestALaterGenerationSettlesARestartCount(t *testing.T) {
	s := newTimeline()
	a := s.run().pause()
	a.main().exit(1).begin()
	s.wait(3)
	a.Generation++
	a.write()
	s.add(End{})
	if found, want := findings(replay(s.records)), []string{"restart-count count-differs"}; !slices.Equal(found, want) {
		t.Errorf("found %q, want %q", found, want)
	}
}

func TestNothingIsExercisedWithoutPods(t *testing.T) {
	s := newTimeline()
	s.fault(CutsPower)
	s.end()
	for _, o := range replay(s.records).Outcomes() {
		if o.Exercised != 0 {
			t.Errorf("%s was exercised %d times", o.Rule, o.Exercised)
		}
	}
}

func TestMemoryDoesNotGrowWithRecords(t *testing.T) {
	s := newTimeline()
	a := s.run(probed(ReadinessProbe))
	for range 500 {
		a.main().sigterm().start().flags(true, true)
	}
	p := replay(s.records).byName[a.Name]
	if k := p.containers[0]; len(p.questions) > maxQuestions || len(k.runs) > remembered || len(k.instances) > remembered {
		t.Errorf("the pod has %d questions, %d runs and %d instances", len(p.questions), len(k.runs), len(k.instances))
	}
}

func TestAPodThatTakesAnOldOnesNameIsJudgedByTheAPIAlone(t *testing.T) {
	s := newTimeline()
	old := s.succeeded().delete(5)
	s.barrier()
	old.main().log(Start, "") // The new pod's line comes first.
	spec := buildSpec(nil)
	s.add(PodVersion{Meta: &metav1.ObjectMeta{Name: old.Name, UID: "new"}, Spec: &spec, Status: v1.PodStatus{Phase: v1.PodPending}})
	s.barrier()
	s.add(End{})
	if found := findings(replay(s.records)); len(found) > 0 {
		t.Errorf("found %q", found)
	}
}

func TestAnEndedContainerWithTwoStatesIsStillJudged(t *testing.T) {
	s := newTimeline()
	running := &v1.ContainerStateRunning{StartedAt: s.stamp()}
	a := s.succeeded().lies(ofMain(func(c *v1.ContainerStatus) { c.State.Running = running }))
	s.fault(RestartsKubelet)
	a.lies(ofMain(func(c *v1.ContainerStatus) { c.State = v1.ContainerState{Running: running} }))
	s.end()
	if found := findings(replay(s.records)); !slices.Contains(found, "ended-stays-ended container-state-changed") {
		t.Errorf("found %q", found)
	}
}

func TestASidecarsProbeExcusesNothingUnlessItIsSeenToFail(t *testing.T) {
	s := newTimeline()
	s.uncounted = true
	s.run(withSidecar("sidecar", probed(LivenessProbe, overHTTP))).delete(20).box("sidecar").sigterm()
	s.end()
	for _, o := range replay(s.records).Outcomes() {
		if o.Rule == SidecarsStopLast && (o.Exercised > 0 || o.NotJudged[failedUnseen] != 1) {
			t.Errorf("it came to %+v", o)
		}
	}
}

func TestPodsBeyondTheLimitAreCountedAndTheRestJudged(t *testing.T) {
	s := newTimeline()
	for i := range podLimit + 2 {
		meta := &metav1.ObjectMeta{Name: fmt.Sprint("crowd-", i)}
		s.add(PodVersion{Meta: meta, Spec: &v1.PodSpec{NodeName: worker}, Status: v1.PodStatus{Phase: v1.PodPending, QOSClass: v1.PodQOSBurstable}})
	}
	for _, name := range []string{"crowd-1", "crowd-2"} {
		s.add(PodVersion{Meta: &metav1.ObjectMeta{Name: name}, Status: v1.PodStatus{Phase: v1.PodPending, QOSClass: v1.PodQOSGuaranteed}})
	}
	outcomes := replay(s.records).Outcomes()
	o := outcomes[slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Rule == QOSClass })]
	if len(o.Findings) != 1 || o.Findings[0].Pod != "crowd-2" || o.NotJudged["its node had over 5,000 pods at once"] != 2 {
		t.Errorf("got %+v", o)
	}
}
