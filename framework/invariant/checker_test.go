package invariant

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

func TestAllIsSortedByID(t *testing.T) {
	if !slices.IsSortedFunc(All(), func(a, b Invariant) int { return strings.Compare(a.ID, b.ID) }) {
		t.Error("it is not")
	}
}

func TestNothingIsExercisedWithoutPods(t *testing.T) {
	s := newStory()
	s.fault("power-cut")
	s.end()
	for _, o := range s.checker.Outcomes() {
		if o.Exercised != 0 {
			t.Errorf("%s was exercised %d times", o.ID, o.Exercised)
		}
	}
}

func TestOneSoundLifeExercisesEveryInvariant(t *testing.T) {
	s := newStory()
	a := s.create(web(workload.HostPort(80), probed(history.StartupProbe), probed(history.ReadinessProbe)).Init("init").Once()).
		log("init", history.Start).log("init", history.Exit, "0").run("init").exited("init", 0, "Completed").write().
		log(main, history.Start).log(main, history.StartupProbe, "pass").log(main, history.ReadinessProbe, "pass").
		run(main).flags(main, true, true).condition(v1.ContainersReady, "", 1).write()
	s.create(workload.New("rival", workload.HostPort(80))).phase(v1.PodFailed, "NodePorts").write()
	a.Status.Conditions = nil
	a.succeed().write()
	s.end()
	for _, o := range s.checker.Outcomes() {
		if o.Exercised == 0 || len(o.Findings) > 0 {
			t.Errorf("%+v", o)
		}
	}
}

func TestAChangeUnderWayAtTheEndIsNotJudged(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"Ready before its probe's line": func(s *story) { s.running(web(probed(history.ReadinessProbe))).flags(main, true, true).write() },
		"a start before its status":     func(s *story) { s.running(web()).log(main, history.Exit, "1").log(main, history.Start) },
		"a status before its start":     func(s *story) { s.running(web()).log(main, history.Exit, "1").run(main).write() },
		"SIGTERM before its cause":      func(s *story) { s.running(web()).stopped(main) },
	} {
		s := newStory()
		tell(s)
		s.end()
		if got := s.findings(); len(got) > 0 {
			t.Errorf("%s: found %q", name, got)
		}
	}
}

func TestALaterGenerationSettlesARestartCount(t *testing.T) {
	s := newStory()
	a := s.running(web()).log(main, history.Exit, "1").log(main, history.Start)
	s.wait(3 * time.Second)
	a.at(2, 1).write().at(2, 2).write()
	s.end()
	if got, want := s.findings(), []string{"restart-count count-differs"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestOnlyABarrierMakesAMissingLineAFinding(t *testing.T) {
	for name, test := range map[string]struct {
		last history.Record
		want int
	}{
		"a clean end":    {history.Record{End: &history.End{}}, 1},
		"an aborted end": {history.Record{End: &history.End{Aborted: "interrupted"}}, 0},
		"a gap":          {history.Record{Gap: &history.Gap{}}, 0},
	} {
		s := newStory()
		s.running(web(probed(history.ReadinessProbe))).flags(main, true, true).write()
		line := s.now.Seq
		s.wait(time.Minute)
		s.add(test.last)
		if test.last.End == nil {
			s.end()
		}
		got := s.outcome(readyIsEarned.ID).Findings
		if len(got) != test.want || test.want > 0 && (got[0].At.Seq != line || got[0].Pod != "web" || got[0].Kubelet != "v1.37.2") {
			t.Errorf("%s: found %+v, want %d at line %d", name, got, test.want, line)
		}
	}
}

func TestFindingsAreCapped(t *testing.T) {
	s := newStory()
	for i := range MaxFindings + 3 {
		s.create(workload.New(fmt.Sprint("pod-", i))).at(1, 2).write().write()
	}
	if o := s.outcome(generation.ID); len(o.Findings) != MaxFindings || o.Unlisted != 3 {
		t.Errorf("%d findings are listed and %d are not", len(o.Findings), o.Unlisted)
	}
}

func TestDebtsDoNotGrowWithRecords(t *testing.T) {
	s := newStory()
	a := s.running(web(probed(history.ReadinessProbe)))
	for range 500 {
		a.stopped(main).log(main, history.Start).run(main).flags(main, true, true).write()
	}
	if debts := len(s.checker.byName["web"].debts); debts != 2 {
		t.Errorf("the pod has %d debts, want one for its deaths and one for its readiness", debts)
	}
}
