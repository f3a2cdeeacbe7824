package page

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

func TestLanesShowBothWitnesses(t *testing.T) {
	s := newHistory("a.b", "only")
	s.pod("web")
	s.journal("web", 1, history.Start, "")
	s.pod("web", running(true, 0))
	s.powerCut()
	s.journal("web", 2, history.Start, "")
	s.pod("web", running(false, 1))
	s.journal("web", 2, history.Exit, "3")
	s.journal("web", 3, history.Start, "")
	s.fault("kubelet-restart", nil)
	s.journal("web", 4, history.Start, "")
	s.pod("web", running(false, 1), func(p *history.PodVersion) { p.Deleted = true })
	got := newTimeline(s.history(t), nil)

	expectEqual(t, "faults", got.Faults, []band{{400, 500, "power-cut (simulated)"}, {1000, 1100, "kubelet-restart (simulated)"}})
	expectEqual(t, "lanes", got.Pods[0].Lanes, []lane{
		{Witness: "API", Spans: []span{
			{100, 300, lookWaiting, "Pending"}, {300, 700, lookReady, "Running, Ready"}, {700, 1300, lookUnready, "Running, not Ready"},
		}},
		{Container: "main", Witness: "API", Spans: []span{
			{300, 700, lookReady, "running, ready"}, {700, 1300, lookUnready, "running, not ready, restart 1"},
		}},
		{Container: "main", Witness: "journal", Spans: []span{
			{200, 400, lookRan, "run 1, killed by power-cut"}, {600, 800, lookRan, "run 2, exit 3"},
			{900, 1200, lookRan, "run 3, no exit written"}, {1200, 1400, lookRan, "run 4"},
		}},
	})
}

func TestARealRebootEndsARun(t *testing.T) {
	s := newHistory("a.b", "only")
	s.journal("web", 1, history.Start, "")
	s.fault("kubelet-kill", map[string]string{"kubelet.newPID": "2"})
	s.fault("power-cut", map[string]string{"boot.old": "1", "boot.new": "2"})
	got := newTimeline(s.history(t), nil).Pods[0].Lanes[2].Spans
	expectEqual(t, "runs", got, []span{{100, 400, lookRan, "run 1, killed by power-cut"}})
}

func TestAFaultThatNeverEndedLastsToTheEnd(t *testing.T) {
	s := newHistory("a.b", "only")
	s.add(history.Record{Fault: &history.FaultStep{Name: "node-loss"}})
	s.pod("web")
	expectEqual(t, "faults", newTimeline(s.history(t), nil).Faults, []band{{100, 300, "node-loss"}})
}

func TestStatusChangesAreDiffs(t *testing.T) {
	s := newHistory("a.b", "only")
	s.pod("web", running(false, 0))
	s.pod("web", running(true, 1))
	s.pod("web", func(p *history.PodVersion) { p.Status.Phase = v1.PodFailed })
	s.pod("web", func(p *history.PodVersion) { p.Metadata.UID = "second" })
	expectEqual(t, "events", newTimeline(s.history(t), nil).Pods[0].Events, []event{
		{Line: 2, At: 100, Source: "status", Text: "created", Changes: []change{{"phase", "", "Running"}, {"Ready", "", "False"}, {"main state", "", "running"}}},
		{Line: 3, At: 200, Source: "status", Changes: []change{{"Ready", "False", "True"}, {"main restarts", "0", "1"}, {"main ready", "false", "true"}}},
		{Line: 4, At: 300, Source: "status", Changes: []change{
			{"phase", "Running", "Failed"}, {"Ready", "True", ""}, {"main state", "running", ""}, {"main restarts", "1", ""}, {"main ready", "true", ""},
		}},
		{Line: 5, At: 400, Source: "status", Text: "created again, with a new UID", Changes: []change{{"phase", "", "Pending"}}},
	})
}

func TestALaggingConditionIsNamed(t *testing.T) {
	conditions := []v1.PodCondition{{Type: v1.PodReady, ObservedGeneration: 3}, {Type: v1.DisruptionTarget, ObservedGeneration: 1}}
	expectEqual(t, "generations", conditionGenerations(conditions), "3, DisruptionTarget at 1")
}

func TestARepeatIsLeftOutUnlessAFindingCitesIt(t *testing.T) {
	s := newHistory("a.b", "only")
	created := s.pod("web")
	s.pod("web")
	citedState := s.pod("web")
	failed := s.journal("web", 1, history.ReadinessProbe, "fail")
	s.journal("web", 1, history.ReadinessProbe, "fail")
	citedProbe := s.journal("web", 1, history.ReadinessProbe, "fail")
	passed := s.journal("web", 1, history.ReadinessProbe, "pass")
	var lines []int
	for _, e := range newTimeline(s.history(t), map[int]bool{citedState: true, citedProbe: true}).Pods[0].Events {
		lines = append(lines, e.Line)
	}
	expectEqual(t, "lines", lines, []int{created, citedState, failed, citedProbe, passed})
}

func TestStartOrderCountsFromTheFault(t *testing.T) {
	s := newHistory(startOrderID, "stock")
	for name, value := range map[string]int32{"critical": 2_000_000_000, "high": 10, "low": -5, "also-low": -5, "stuck": 7} {
		s.pod(name, priority(value))
		s.journal(name, 1, history.Start, "")
	}
	s.powerCut()
	for _, name := range []string{"critical", "low", "high", "also-low"} {
		s.journal(name, 2, history.Start, "")
	}
	o := newStartOrder(s.history(t))
	early, points := map[string]bool{}, ""
	for _, start := range o.Starts {
		early[start.Pod] = start.Early
		points += fmt.Sprintf("%.1f,%.1f ", start.X, start.Y)
	}
	expectEqual(t, "ahead of a higher priority", early, map[string]bool{"critical": false, "low": true, "high": false, "also-low": false})
	expectEqual(t, "how many", o.Early, 1)
	expectEqual(t, "absent", o.Absent[0].Pod, "stuck")
	expectEqual(t, "points, evenly spaced by rank", points, "56.0,43.3 120.0,120.7 184.0,82.0 248.0,120.7 ")
}
