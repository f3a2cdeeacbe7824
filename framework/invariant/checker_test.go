package invariant

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
)

const worker = "worker"

// timeline feeds a history to a checker.
type timeline struct {
	*Checker
	now history.Moment
}

func newTimeline(format int) *timeline {
	s := &timeline{Checker: NewChecker(), now: history.Moment{Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}}
	s.add(history.Record{FormatVersion: format, Header: &history.Header{Guarantee: "try.workload", Nodes: []string{worker}}})
	s.add(history.Record{Kubelet: &history.Kubelet{Node: worker, Component: history.Component{Version: "v1.37.2"}}})
	return s
}

func (s *timeline) add(r history.Record) {
	s.now = history.Moment{Seq: s.now.Seq + 1, Time: s.now.Time.Add(10 * time.Millisecond)}
	r.Moment = s.now
	s.Observe(r)
}

func (s *timeline) pod(p *workload.Pod, status v1.PodStatus) {
	pod := p.On(worker).Build("test", "busybox")
	s.add(history.Record{Pod: &history.PodVersion{Metadata: metav1.ObjectMeta{Name: pod.Name, Generation: 1}, Spec: &pod.Spec, Status: status}})
}

// ready has a pod turn ready with no probe passed.
func (s *timeline) ready(probe workload.Option) {
	s.pod(workload.New("web", probe), v1.PodStatus{Phase: v1.PodRunning, ContainerStatuses: []v1.ContainerStatus{{
		Name: workload.Main, ContainerID: "runtime://1", Ready: true, Started: new(true), State: v1.ContainerState{Running: &v1.ContainerStateRunning{}},
	}}})
	s.add(history.Record{Journal: &history.Entry{Node: worker, Pod: "web", Container: workload.Main, Run: 1, Deed: history.Start}})
}

func (s *timeline) wait(d time.Duration) { s.now.Time = s.now.Time.Add(d) }

func (s *timeline) mark(name string, facts map[string]string) {
	s.add(history.Record{Mark: &history.Mark{Name: name, Facts: facts}})
}

func (s *timeline) outcome(rule lifecycle.RuleID) Outcome {
	outcomes := s.Outcomes()
	return outcomes[slices.IndexFunc(outcomes, func(o Outcome) bool { return o.ID == ID(rule) })]
}

func TestTheReleasedIDsAreThereInOrder(t *testing.T) {
	var ids []string
	for _, i := range All() {
		ids = append(ids, i.ID)
	}
	for name := range strings.FieldsSeq(`container-end-is-final generation host-port-exclusive init-order no-unexplained-restart phase-matches-containers
		qos-class-is-fixed ready-is-earned ready-needs-containers restart-count start-time-is-fixed startup-gates-probes status-is-well-formed terminal-is-final
		readiness-kept containers-kept ended-stays-ended phase-follows-init probes-while-terminating restart-policy runtime-agrees`) {
		if !slices.Contains(ids, "invariant."+name) || !slices.IsSorted(ids) {
			t.Errorf("%s is not in its place in %q", name, ids)
		}
	}
}

func TestOnlyABarrierMakesAMissingLineAFinding(t *testing.T) {
	for name, test := range map[string]struct {
		last history.Record
		want int
	}{
		"a clean end":         {history.Record{End: &history.End{}}, 1},
		"a wait that ran out": {history.Record{End: &history.End{Aborted: "it waited", Unmet: "web: Ready"}}, 1},
		"an aborted end":      {history.Record{End: &history.End{Aborted: "interrupted"}}, 0},
		"a gap":               {history.Record{Gap: &history.Gap{}}, 0},
	} {
		s := newTimeline(history.FormatVersion)
		s.ready(workload.Probe(history.ReadinessProbe, workload.Fail))
		s.wait(3 * time.Second)
		if s.add(test.last); test.last.End == nil {
			s.add(history.Record{End: &history.End{}})
		}
		got := s.outcome(lifecycle.ReadyIsEarned).Findings
		if len(got) != test.want || test.want > 0 && (got[0].At.Seq != 3 || got[0].Pod != "web" || got[0].Kubelet != "v1.37.2") {
			t.Errorf("%s: found %+v, want %d at line 3", name, got, test.want)
		}
	}
}

func TestASentinelThatSucceededShowsTheKubeletOverdue(t *testing.T) {
	for phase, want := range map[v1.PodPhase]int{v1.PodSucceeded: 1, v1.PodFailed: 0} {
		s := newTimeline(history.FormatVersion)
		s.ready(workload.Probe(history.LivenessProbe, workload.Pass))
		s.wait(20 * time.Second)
		s.pod(workload.New(SentinelPrefix+"1"), v1.PodStatus{Phase: v1.PodPending})
		s.pod(workload.New(SentinelPrefix+"1"), v1.PodStatus{Phase: phase})
		s.mark("checked", nil)
		if got := s.outcome(lifecycle.ProbesRun).Findings; len(got) != want {
			t.Errorf("after a sentinel that is %s, it found %+v", phase, got)
		}
	}
}

func TestTheMarksOfFormatOneAreRead(t *testing.T) {
	for format, want := range map[int]int{1: 1, 2: 0} {
		s := newTimeline(format)
		s.ready(workload.ProbeWith(history.ReadinessProbe, v1.ProbeHandler{TCPSocket: &v1.TCPSocketAction{}}))
		s.mark("back", nil)
		s.mark("probed", map[string]string{"web/main/Readiness/failed": "4"})
		s.mark("runtime", map[string]string{"running": "2 3"})
		s.wait(2 * time.Minute)
		s.add(history.Record{End: &history.End{}})
		for _, rule := range []lifecycle.RuleID{lifecycle.ReadyIsEarned, lifecycle.RuntimeAgrees} {
			if got := s.outcome(rule).Findings; len(got) != want {
				t.Errorf("in format %d, %s found %+v", format, rule, got)
			}
		}
	}
}

func TestFindingsAreCapped(t *testing.T) {
	s := newTimeline(history.FormatVersion)
	for i := range MaxFindings + 3 {
		s.pod(workload.New(fmt.Sprint("pod-", i)), v1.PodStatus{ObservedGeneration: 2})
	}
	if o := s.outcome(lifecycle.Generation); len(o.Findings) != MaxFindings || o.Unlisted != 3 {
		t.Errorf("%d findings are listed and %d are not", len(o.Findings), o.Unlisted)
	}
}
