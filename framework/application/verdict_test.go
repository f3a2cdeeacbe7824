package application_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/history"
)

var start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// trial writes a history of one StatefulSet, web. Each method takes the second at which its record comes.
type trial struct {
	history.History
	t *testing.T
}

func newTrial(t *testing.T, plan application.Plan) *trial {
	if plan.Workloads == nil {
		plan.Workloads = map[string]int{"StatefulSet web": 1}
	}
	return (&trial{t: t}).add(0, history.Record{Header: &history.Header{}}).mark(0, application.PlanMark, plan.Facts())
}

func (s *trial) add(second int, r history.Record) *trial {
	r.Moment = history.Moment{Seq: s.Last.Seq + 1, Time: start.Add(time.Duration(second) * time.Second)}
	if err := s.Add(r); err != nil {
		s.t.Fatal(err)
	}
	return s
}

func (s *trial) mark(second int, name string, facts map[string]string) *trial {
	return s.add(second, history.Record{Mark: &history.Mark{Name: name, Facts: facts}})
}

// pod takes "ready", "unready", "unscheduled", "gone" or a phase, and the ID of its container.
func (s *trial) pod(second int, name, state, id string) *trial {
	p := &history.PodVersion{
		Metadata: metav1.ObjectMeta{
			Name: name, UID: types.UID(name), Labels: map[string]string{"app": "web"}, OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Name: "web", Controller: new(true)}},
		},
		Spec: &v1.PodSpec{NodeName: "node", RestartPolicy: v1.RestartPolicyAlways}, Deleted: state == "gone",
		Status: v1.PodStatus{Phase: v1.PodRunning, ContainerStatuses: []v1.ContainerStatus{{Name: "main", ContainerID: id}}},
	}
	switch state {
	case "ready":
		p.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
	case "unscheduled":
		p.Spec.NodeName = ""
	case "Succeeded":
		p.Status.Phase = v1.PodSucceeded
	}
	return s.add(second, history.Record{Pod: p})
}

// rerun has web-0 Ready again, after a run that lasted some seconds.
func (s *trial) rerun(second int, restarts int32, ran time.Duration) *trial {
	s.pod(second, "web-0", "ready", fmt.Sprint("run-", restarts))
	last, _ := s.Pods[0].States.Last()
	k := &last.Status.ContainerStatuses[0]
	k.RestartCount, k.State.Running = restarts, &v1.ContainerStateRunning{}
	k.LastTerminationState.Terminated = &v1.ContainerStateTerminated{StartedAt: metav1.NewTime(start), FinishedAt: metav1.NewTime(start.Add(ran * time.Second))}
	return s
}

func (s *trial) cut(second int) *trial {
	return s.add(second, history.Record{Fault: &history.FaultStep{Name: "power-cut"}}).add(second+1, history.Record{Fault: &history.FaultStep{Name: "power-cut", Ended: true}})
}

func (s *trial) port(second int, port string, answers bool) *trial {
	facts := map[string]string{"service": "web", "port": port}
	if !answers {
		facts["fails"] = "yes"
	}
	return s.mark(second, application.ServiceMark, facts)
}

func (s *trial) waited(second int) *trial {
	return s.mark(second, application.WaitedMark, map[string]string{"web-0/main": "stale lock"})
}

func TestOutcomes(t *testing.T) {
	strict := application.Plan{Limits: application.Limits{RequireRecovery: true, MaxDowntime: new(5 * time.Second)}}
	served := strict
	served.Services = map[string][]string{"web": {"StatefulSet web"}}
	two := application.Plan{Workloads: map[string]int{"StatefulSet web": 2}}
	up := func(plan application.Plan) *trial { return newTrial(t, plan).pod(1, "web-0", "ready", "a") }
	for name, c := range map[string]struct {
		*trial
		want string
	}{
		"untouched":                          {up(strict).cut(10).waited(20), "power-cut StatefulSet web stayed Ready"},
		"back in time":                       {up(strict).cut(10).pod(12, "web-0", "unready", "a").pod(15, "web-0", "ready", "b").waited(20), "power-cut StatefulSet web came back after 5.0 s"},
		"back too late":                      {up(strict).cut(10).pod(12, "web-0", "unready", "a").pod(16, "web-0", "ready", "b").waited(20), "power-cut StatefulSet web came back after 6.0 s --max-downtime 5s"},
		"restarted, and never shown unready": {up(strict).cut(10).pod(13, "web-0", "ready", "b").waited(20), "power-cut StatefulSet web came back after 3.0 s"},
		"Ready for a moment": {
			up(strict).cut(10).pod(12, "web-0", "ready", "b").pod(13, "web-0", "unready", "b").waited(20), "power-cut StatefulSet web did not recover in 10.0 s --require-recovery main: stale lock",
		},
		"Ready between two crashes": {
			up(strict).cut(10).rerun(12, 1, 9).rerun(21, 2, 8).waited(28), "power-cut StatefulSet web did not recover in 18.0 s --require-recovery main: stale lock",
		},
		"crashes once, and then lasts": {up(two).pod(2, "web-1", "ready", "b").cut(10).rerun(12, 1, 9).rerun(21, 2, 8).waited(36), "power-cut StatefulSet web came back after 11.0 s"},
		"restarted by each of two faults": {
			up(strict).cut(10).rerun(12, 1, 9).cut(40).rerun(42, 2, 28).waited(57), "power-cut StatefulSet web came back after 32.0 s --max-downtime 5s; power-cut #2 StatefulSet web came back after 2.0 s",
		},
		"crashing with no fault": {up(strict).rerun(2, 1, 1).rerun(19, 2, 1).waited(20), "StatefulSet web did not stay Ready --require-recovery main: stale lock"},
		"ended by a shutdown":    {up(strict).cut(10).pod(12, "web-0", "Succeeded", "a").waited(20), "power-cut StatefulSet web did not recover in 10.0 s --require-recovery main: stale lock"},
		"replaced":               {up(strict).cut(10).pod(11, "web-0", "gone", "a").pod(14, "web-1", "ready", "b").waited(20), "power-cut StatefulSet web came back after 4.0 s"},
		"one of two is lost": {
			up(two).pod(2, "web-1", "ready", "b").cut(10).pod(12, "web-1", "unready", "b").waited(20), "power-cut StatefulSet web did not recover in 10.0 s",
		},
		"one of two never came":  {up(two).cut(10).waited(20), "StatefulSet web never was Ready; power-cut StatefulSet web stayed Ready"},
		"one of two has no room": {up(two).pod(2, "web-1", "unscheduled", "").cut(10).waited(20), "StatefulSet web had room for only some of its pods; power-cut StatefulSet web stayed Ready"},
		"back, and then down for good": {
			up(served).port(2, "80", true).cut(10).pod(12, "web-0", "ready", "b").waited(20).pod(21, "web-0", "unready", "b").port(22, "80", false).cut(30).waited(40),
			"StatefulSet web did not stay Ready --require-recovery main: stale lock; Service web ceased to answer --require-recovery; " +
				"power-cut StatefulSet web came back after 2.0 s; power-cut Service web answered every call",
		},
		"never Ready": {newTrial(t, strict).pod(1, "web-0", "unready", "a").cut(10).waited(20), "StatefulSet web never was Ready --require-recovery main: stale lock"},
		"no pod":      {newTrial(t, strict).waited(20), "StatefulSet web never was Ready --require-recovery"},
		"crashing before the fault": {
			up(strict).pod(2, "web-0", "unready", "a").cut(10).waited(20), "StatefulSet web did not stay Ready --require-recovery main: stale lock",
		},
		"deleted by a step": {
			up(strict).cut(10).mark(12, application.RemovedMark, map[string]string{"workload": "StatefulSet web"}).pod(13, "web-0", "gone", "a").waited(20),
			"power-cut StatefulSet web was deleted or scaled by a step",
		},
		"cut short while it is down": {up(strict).waited(10).pod(12, "web-0", "unready", "a"), "StatefulSet web was not measured"},
		"down in the end": {
			up(strict).waited(10).mark(10, application.SettledMark, nil).pod(12, "web-0", "unready", "a"), "StatefulSet web did not stay Ready --require-recovery main: stale lock",
		},
		"cut short": {up(strict).cut(10), "power-cut StatefulSet web was not measured"},
		"a Service takes over the limit": {
			up(served).port(2, "80", true).port(2, "9090", false).cut(10).port(11, "80", false).pod(12, "web-0", "unready", "a").port(13, "80", true).
				port(14, "80", false).port(15, "80", true).pod(19, "web-0", "ready", "b").waited(20),
			"Service web has a port that never answered; power-cut StatefulSet web came back after 9.0 s; power-cut Service web failed its caller for 3.0 s",
		},
		"one port stays down": {
			up(served).port(2, "80", true).port(2, "81", true).cut(10).port(11, "81", false).waited(20),
			"power-cut StatefulSet web stayed Ready; power-cut Service web did not recover, and failed its caller for 9.0 s --require-recovery",
		},
		"a Service that never answers": {up(served).port(2, "80", false).cut(10).waited(20), "Service web never answered --require-recovery; power-cut StatefulSet web stayed Ready"},
		"a caller that dies": {
			up(served).port(2, "80", true).cut(10).mark(12, application.NoCallerMark, nil).waited(20), "power-cut StatefulSet web stayed Ready; power-cut Service web was not measured",
		},
	} {
		var got []string
		v := application.Judge(&c.History)
		for _, o := range v.Outcomes {
			got = append(got, strings.Join(strings.Fields(strings.Join(append([]string{o.Fault, o.Gist(), o.Breaks}, o.Log...), " ")), " "))
		}
		if diff := cmp.Diff(c.want, strings.Join(got, "; ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if strings.Contains(c.want, "not measured") && v.Measured() {
			t.Errorf("%s counts as measured", name)
		}
	}
}

func TestRecoveryMustLastBeforeTheWaitEnds(t *testing.T) {
	s := newTrial(t, application.Plan{}).pod(1, "web-0", "ready", "a").cut(10).pod(12, "web-0", "ready", "b")
	for second, want := range map[time.Duration]bool{13: true, 26: true, 28: false} {
		if got := application.Recovering(&s.History, start.Add(second*time.Second)); got != want {
			t.Errorf("at %d s it is recovering: %t", second, got)
		}
	}
}

func TestWhatGoesDownBetweenFaultsIsWaitedForOnce(t *testing.T) {
	s := newTrial(t, application.Plan{}).pod(1, "web-0", "ready", "a").waited(10).pod(12, "web-0", "unready", "a")
	if at := start.Add(time.Minute); !application.Recovering(&s.History, at) || application.Recovering(&s.waited(20).History, at) {
		t.Error("it is not waited for, or is twice")
	}
}

func TestTheTimelineCountsFromEachFault(t *testing.T) {
	s := newTrial(t, application.Plan{}).pod(1, "web-0", "unready", "a").pod(3, "web-0", "ready", "a").cut(10).pod(12, "web-0", "unready", "a").pod(15, "web-0", "ready", "b").cut(30)
	want := []application.PodTimeline{{Pod: "web-0", Workload: "StatefulSet web", Spans: []application.Span{
		{Fault: "at first", Changes: "+2.0s Ready"}, {Fault: "power-cut", Changes: "Ready → +2.0s unready → +5.0s Ready"}, {Fault: "power-cut #2", Changes: "stayed Ready"},
	}}}
	if diff := cmp.Diff(want, application.Timeline(&s.History)); diff != "" {
		t.Error(diff)
	}
}
