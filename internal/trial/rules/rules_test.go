package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
)

// story writes the history of one pod, whose container "main" begins running and ready.
type story struct {
	h   history.History
	now time.Time
	pod *v1.Pod
	// runs is what the runtime lists at the end, if not what the API says.
	runs *string
}

func begin(described *workload.Pod) *story {
	s := &story{pod: described.On("node").Build("test", "busybox")}
	s.pod.Spec.RestartPolicy = cmp.Or(s.pod.Spec.RestartPolicy, v1.RestartPolicyAlways)
	s.pod.Status = v1.PodStatus{Phase: v1.PodRunning, PodIP: "10.0.0.1", ContainerStatuses: []v1.ContainerStatus{{Name: "main"}}}
	s.add(history.Record{Header: &history.Header{}})
	s.add(history.Record{Node: &history.Node{Name: "node", Labels: map[string]string{"kept": "yes"}}})
	return s.run().ready(true).wait(15)
}

func (s *story) add(r history.Record) *story {
	r.Moment = history.Moment{Seq: s.h.Last.Seq + 1, Time: s.now}
	if err := s.h.Add(r); err != nil {
		panic(err)
	}
	return s
}

func (s *story) wait(seconds time.Duration) *story {
	s.now = s.now.Add(seconds * time.Second)
	return s
}

func (s *story) with(change func(p *v1.Pod, main *v1.ContainerStatus)) *story {
	main := &v1.ContainerStatus{}
	if list := s.pod.Status.ContainerStatuses; len(list) > 0 {
		main = &list[0]
	}
	change(s.pod, main)
	p := s.pod.DeepCopy()
	return s.add(history.Record{Pod: &history.PodVersion{Metadata: p.ObjectMeta, Spec: &p.Spec, Status: p.Status}})
}

func (s *story) run() *story {
	return s.with(func(_ *v1.Pod, k *v1.ContainerStatus) {
		if k.ContainerID != "" {
			k.RestartCount++
		}
		k.ContainerID, k.LastTerminationState, k.State = fmt.Sprint("cri://", k.RestartCount), k.State, v1.ContainerState{Running: &v1.ContainerStateRunning{}}
	})
}

func (s *story) exit(code int32) *story {
	return s.with(func(_ *v1.Pod, k *v1.ContainerStatus) {
		k.State = v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: code, ContainerID: k.ContainerID}}
	})
}

func (s *story) ready(is bool) *story {
	return s.with(func(p *v1.Pod, k *v1.ContainerStatus) {
		k.Ready, k.Started = is, &is
		p.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: map[bool]v1.ConditionStatus{true: "True", false: "False"}[is]}}
	})
}

func (s *story) phase(phase v1.PodPhase, reason string) *story {
	return s.with(func(p *v1.Pod, _ *v1.ContainerStatus) { p.Status.Phase, p.Status.Reason = phase, reason })
}

func (s *story) wipe() *story {
	return s.with(func(p *v1.Pod, _ *v1.ContainerStatus) { p.Status.ContainerStatuses = nil })
}

func (s *story) initAgain(id string, phase v1.PodPhase) *story {
	return s.with(func(p *v1.Pod, _ *v1.ContainerStatus) {
		p.Status.Phase = phase
		p.Status.InitContainerStatuses = []v1.ContainerStatus{{Name: "init", ContainerID: id, State: v1.ContainerState{Running: &v1.ContainerStateRunning{}}}}
	})
}

func (s *story) initDone(phase v1.PodPhase) *story {
	return s.with(func(p *v1.Pod, _ *v1.ContainerStatus) {
		p.Status.Phase, p.Status.InitContainerStatuses[0].State = phase, v1.ContainerState{Terminated: &v1.ContainerStateTerminated{}}
	})
}

func (s *story) delete(grace int64) *story {
	return s.with(func(p *v1.Pod, _ *v1.ContainerStatus) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = &metav1.Time{Time: s.now}, &grace
	}).log(history.Term, "")
}

func (s *story) log(deed history.Deed, detail string) *story {
	return s.add(history.Record{Journal: &history.Entry{Pod: "web", Container: "main", Deed: deed, Detail: detail}})
}

func (s *story) mark(name string, facts map[string]string) *story {
	return s.add(history.Record{Mark: &history.Mark{Name: name, Facts: facts}})
}

// fault has a fault, then what follows from it, and then the probe results that the kubelet counted.
func (s *story) fault(name string, then func(*story), probes ...string) *story {
	s.add(history.Record{Fault: &history.FaultStep{Name: name}}).mark(Down, nil).add(history.Record{Fault: &history.FaultStep{Name: name, Ended: true}})
	then(s)
	facts := map[string]string{}
	for _, probe := range probes {
		facts["web/main/"+probe] = "1"
	}
	return s.mark(Back, nil).mark(Probed, facts)
}

func (s *story) restart(then func(*story), probes ...string) *story {
	return s.fault("kubelet-restart", then, probes...)
}

func (s *story) runtime(ids string) *story {
	s.runs = &ids
	return s
}

func (s *story) settle() *story {
	ids := ""
	for _, k := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if k.State.Running != nil {
			ids += " " + bareID(k)
		}
	}
	return s.mark(Settled, nil).mark(Runtime, map[string]string{Running: *cmp.Or(s.runs, &ids)})
}

func (s *story) symptoms(t *testing.T) string {
	if _, settled := s.h.Mark(Settled); !settled {
		s.settle()
	}
	var found []string
	for _, o := range judge.Run(Judge, &s.add(history.Record{End: &history.End{}}).h) {
		if o.Unexercised != "" {
			t.Errorf("%s: %s", o.Name, o.Unexercised)
		}
		for _, f := range o.Findings {
			found = append(found, f.Symptom)
		}
	}
	return strings.Join(found, " ")
}

func TestEachSymptomShowsAloneAndNotWhereItIsExplained(t *testing.T) {
	web := func(options ...workload.Option) *workload.Pod { return workload.New("web", options...) }
	readiness, startup := workload.Probe(history.ReadinessProbe, workload.Pass), workload.Probe(history.StartupProbe, workload.Fail)
	plain := func(c *v1.Container) { c.VolumeMounts = nil }
	nothing, flap, rise := func(*story) {}, func(s *story) { s.ready(false).ready(true) }, func(s *story) { s.ready(true) }
	ended := func() *story { return begin(web().Once()).exit(0).phase(v1.PodSucceeded, "").wait(5) }
	ownPolicy := func(c *v1.Container) { c.RestartPolicy = new(v1.ContainerRestartPolicyAlways) }
	lose := func(s *story) {
		s.exit(255).with(func(_ *v1.Pod, k *v1.ContainerStatus) { k.State.Terminated.Reason = "Unknown" })
	}
	madeUp := func(p *v1.Pod, _ *v1.ContainerStatus) {
		p.Status.ContainerStatuses = []v1.ContainerStatus{{Name: "main", State: v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 137}}}}
	}
	wipe := func(s *story) { s.wipe() }
	const longGrace = 600

	for i, tc := range []struct {
		story *story
		want  string
	}{
		{begin(web(readiness)).restart(nothing), ""},
		{begin(web(readiness)).restart(flap, "Readiness/successful"), "ready-flapped"},
		{begin(web(readiness)).restart(flap, "Readiness/failed"), ""},
		{begin(web(readiness)).exit(1).run().wait(5).restart(flap), ""},
		{begin(web()).restart(flap), "ready-flapped-unprobed"},
		{begin(web()).restart(func(s *story) { s.with(func(p *v1.Pod, _ *v1.ContainerStatus) { p.Status.Conditions = nil }) }), "pod-ready-flapped"},
		{begin(web(startup)).ready(false).restart(rise), "started-by-kubelet-restart"},
		{begin(web(startup)).ready(false).restart(rise, "Startup/successful"), ""},
		{begin(web(readiness)).ready(false).restart(rise, "Readiness/failed"), "ready-by-kubelet-restart"},
		{begin(web(readiness)).ready(false).restart(rise, "Readiness/successful"), ""},

		{begin(web().Selecting("lost", "yes")).restart(func(s *story) { s.wipe() }).phase(v1.PodFailed, "NodeAffinity"), "rejected-for-node-affinity"},
		{begin(web().Selecting("kept", "yes")).restart(func(s *story) { s.wipe() }).phase(v1.PodFailed, "NodeAffinity"), "rejected"},
		{begin(web(plain, startup)).restart(func(s *story) { s.exit(137).run() }, "Startup/successful"), "container-killed"},
		{begin(web(plain, startup)).restart(func(s *story) { s.exit(137).run() }, "Startup/failed"), ""},
		{begin(web(plain)).restart(func(s *story) {
			s.add(history.Record{Event: &history.Event{Name: "web", Message: "Stopping container main"}}).exit(0).run()
		}), "container-killed"},
		{begin(web()).restart(func(s *story) { s.wipe().phase(v1.PodFailed, "OutOfcpu") }), "rejected"},
		{begin(web()).restart(func(s *story) { s.exit(143).phase(v1.PodFailed, "DeadlineExceeded") }), ""},
		{begin(web()).restart(func(s *story) { s.with(func(p *v1.Pod, _ *v1.ContainerStatus) { p.Status.PodIP = "10.0.0.2" }) }), "ip-changed"},
		{begin(web(plain)).fault("runtime-restart", func(s *story) { s.exit(137).run() }), "container-killed"},
		{begin(web(plain)).fault("runtime-restart", func(s *story) { s.exit(1).run() }), ""},

		{ended().restart(nothing), ""},
		{ended().restart(func(s *story) { s.phase(v1.PodFailed, "") }), "outcome-changed"},
		{ended().restart(func(s *story) { s.phase(v1.PodFailed, "NodeAffinity") }), "readmitted-after-end"},
		{ended().fault("power-cut", func(s *story) { s.exit(137) }), "container-state-changed"},
		{begin(web()).wipe().phase(v1.PodFailed, "NodePorts").with(madeUp).wait(5).restart(wipe), "rejected-again"},
		{begin(web()).with(madeUp).phase(v1.PodFailed, "Evicted").wait(5).restart(wipe), "container-state-changed"},

		{begin(web().Init("init")).fault("power-cut", func(s *story) { s.initAgain("a", v1.PodPending).initDone(v1.PodRunning) }), ""},
		{begin(web().Init("init")).fault("power-cut", func(s *story) { s.initAgain("a", v1.PodRunning).initDone(v1.PodRunning) }), "not-pending"},
		{begin(web().Init("init")).fault("power-cut", func(s *story) {
			s.initAgain("a", v1.PodPending).initDone(v1.PodRunning).initAgain("b", v1.PodPending).initDone(v1.PodRunning)
		}), "phase-flaps"},

		{begin(web(readiness)).delete(longGrace).wait(20), "probes-stopped"},
		{begin(web(readiness)).delete(longGrace).wait(3), ""},
		{begin(web(readiness)).delete(longGrace).log(history.ReadinessProbe, "fail").wait(20), "stayed-ready"},
		{begin(web(readiness)).delete(longGrace).log(history.ReadinessProbe, "fail").ready(false).wait(20), ""},

		{begin(web().Restart(v1.RestartPolicyOnFailure)).exit(0).run(), "ran-again"},
		{begin(web().Restart(v1.RestartPolicyOnFailure)).exit(1).run(), ""},
		{begin(web()).exit(0), "not-restarted"},
		{begin(web(plain)).exit(1).run().fault("power-cut", lose), "not-back-after-power-cut"},
		{begin(web(plain)).fault("power-cut", lose).run(), ""},
		{begin(web(ownPolicy).Once()).fault("power-cut", lose), "own-policy-lost-in-power-cut"},
		{begin(web(ownPolicy).Once().Sidecar("sidecar")).fault("power-cut", lose).with(func(p *v1.Pod, k *v1.ContainerStatus) {
			p.Status.InitContainerStatuses = []v1.ContainerStatus{{Name: "sidecar", State: k.State}}
		}), "own-policy-lost-in-power-cut"},
		{begin(web()).exit(0).settle().run(), ""},
		{begin(web().Once()).exit(0), "never-ended"},
		{begin(web().Container("second")), "never-started"},
		{begin(web()).delete(5), "never-removed"},

		{begin(web()).runtime(""), "death-not-reported"},
		{begin(web()).runtime("").settle().exit(1).run(), ""},
		{ended().runtime("0"), "still-runs"},
	} {
		if got := tc.story.symptoms(t); got != tc.want {
			t.Errorf("story %d has %q, want %q", i, got, tc.want)
		}
	}
}
