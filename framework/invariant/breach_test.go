package invariant

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

// breaches are histories that each break one invariant, in one way, and no other.
var breaches = []struct {
	want, how string
	tell      func(s *story)
}{
	{"terminal-is-final phase-changed", "Succeeded turns Running", func(s *story) {
		s.running(web().Once()).succeed().phase(v1.PodRunning, "").write()
	}},
	{"terminal-is-final phase-changed", "Succeeded is rejected with no restart", func(s *story) {
		s.running(web().Once()).succeed().phase(v1.PodFailed, "NodeAffinity").write()
	}},
	{"terminal-is-final readmitted-after-end", "Succeeded is rejected and comes back", func(s *story) {
		a := s.running(web().Once()).succeed()
		s.fault("kubelet-restart")
		a.phase(v1.PodFailed, "NodeAffinity").write().phase(v1.PodSucceeded, "").write()
	}},
	{"terminal-is-final started-after-end", "a rejected pod starts", func(s *story) {
		a := s.create(web()).phase(v1.PodFailed, "OutOfcpu").write()
		s.fault("kubelet-restart")
		a.log(main, history.Start)
	}},
	{"terminal-is-final started-after-end", "a deleted pod starts", func(s *story) {
		a := s.running(web().Once()).succeed().record(true)
		s.settle()
		a.log(main, history.Start)
	}},
	{"container-end-is-final running-again", "one ID runs twice", func(s *story) {
		a := s.running(web()).log(main, history.Exit, "1").exited(main, 1, "Error").write()
		a.status(main).State = v1.ContainerState{Running: &v1.ContainerStateRunning{}}
		a.write()
	}},
	{"container-end-is-final exit-code-changed", "1 becomes 2", func(s *story) {
		s.running(web()).log(main, history.Exit, "1").exited(main, 1, "Error").write().exited(main, 2, "Error").write()
	}},
	{"restart-count count-fell", "a restart of the kubelet resets it", func(s *story) {
		a := s.create(web(mute)).run(main).write().run(main).write()
		s.fault("kubelet-restart")
		a.status(main).RestartCount = 0
		a.write()
	}},
	{"restart-count count-not-raised", "a new ID has the old count", func(s *story) {
		a := s.create(web(mute)).run(main).write().run(main)
		a.status(main).RestartCount = 0
		a.write()
	}},
	{"restart-count count-raised-alone", "one ID has two counts", func(s *story) {
		a := s.create(web(mute)).run(main).write()
		a.status(main).RestartCount = 1
		a.write()
	}},
	{"restart-count count-differs", "the API hides a start", func(s *story) {
		s.running(web()).log(main, history.Exit, "1").log(main, history.Start)
	}},
	{"restart-count count-differs", "a power cut counts twice", func(s *story) {
		a := s.running(web())
		s.fault("power-cut")
		a.log(main, history.Start).run(main).run(main).write()
	}},
	{"generation ahead", "the status is ahead", func(s *story) { s.create(web()).at(1, 2).write() }},
	{"generation fell", "the status falls", func(s *story) { s.create(web()).at(3, 3).write().at(3, 2).write() }},
	{"generation condition-ahead", "a condition is ahead", func(s *story) { s.create(web()).condition(v1.DisruptionTarget, "", 2).write() }},
	{"generation condition-fell", "a condition falls", func(s *story) {
		s.create(web()).at(3, 3).condition(v1.PodInitialized, "", 3).write().condition(v1.PodInitialized, "", 2).write()
	}},
	{"generation condition-fell", "ContainersReady falls behind the status", func(s *story) {
		s.running(web()).flags(main, true, true).at(3, 3).condition(v1.ContainersReady, "", 3).write().condition(v1.ContainersReady, "", 2).write()
	}},
	{"ready-is-earned startup-not-passed", "started on a failing probe", func(s *story) {
		s.running(web(probed(history.StartupProbe))).log(main, history.StartupProbe, "fail").flags(main, true, true).write()
	}},
	{"ready-is-earned started-by-kubelet-restart", "started by a restart", func(s *story) {
		a := s.running(web(probed(history.StartupProbe))).log(main, history.StartupProbe, "fail")
		s.fault("kubelet-restart")
		a.flags(main, true, true).write()
	}},
	{"ready-is-earned started-by-kubelet-restart", "begun as the kubelet was killed", func(s *story) {
		a := s.create(web(probed(history.StartupProbe)))
		s.fault("kubelet-kill", func() { a.log(main, history.Start) })
		a.run(main).flags(main, true, true).write()
	}},
	{"ready-is-earned started-by-kubelet-restart", "first shown as the kubelet stopped", func(s *story) {
		a := s.create(web(probed(history.StartupProbe))).log(main, history.Start)
		s.fault("kubelet-restart", func() { a.run(main).write() })
		a.flags(main, true, true).write()
	}},
	{"ready-is-earned started-as-replacement", "started on its predecessor's probe", func(s *story) {
		s.running(web(probed(history.StartupProbe))).log(main, history.StartupProbe, "pass").flags(main, true, true).write().
			log(main, history.Exit, "1").log(main, history.Start).run(main).flags(main, true, true).write()
	}},
	{"ready-is-earned sidecar-unprobed-after-exit", "a Never pod's sidecar is back", func(s *story) {
		s.create(web().Once().Sidecar("sidecar", probed(history.StartupProbe))).log("sidecar", history.Start).run("sidecar").
			log("sidecar", history.Exit, "1").exited("sidecar", 1, "Error").write().
			log("sidecar", history.Start).run("sidecar").flags("sidecar", true, true).write()
	}},
	{"ready-is-earned startup-not-passed", "an Always pod's sidecar is back", func(s *story) {
		s.create(web().Sidecar("sidecar", probed(history.StartupProbe))).log("sidecar", history.Start).run("sidecar").
			log("sidecar", history.Exit, "1").exited("sidecar", 1, "Error").write().
			log("sidecar", history.Start).run("sidecar").flags("sidecar", true, true).write()
	}},
	{"ready-is-earned readiness-not-passed", "Ready again while the probe still fails", func(s *story) {
		s.running(web(probed(history.ReadinessProbe))).log(main, history.ReadinessProbe, "pass").flags(main, true, true).write().
			log(main, history.ReadinessProbe, "fail").flags(main, true, false).write().flags(main, true, true).write()
	}},
	{"ready-is-earned readiness-not-passed", "the pass comes after a barrier", func(s *story) {
		a := s.running(web(probed(history.ReadinessProbe))).flags(main, true, true).write()
		s.settle()
		a.log(main, history.ReadinessProbe, "pass")
	}},
	{"ready-is-earned young-ready-by-kubelet-restart", "a young container's flap to Ready", func(s *story) {
		a := s.running(web(probed(history.ReadinessProbe))).log(main, history.ReadinessProbe, "fail")
		s.fault("kubelet-kill")
		a.flags(main, true, true).write().flags(main, true, false).write()
	}},
	{"ready-is-earned ready-by-kubelet-restart", "a flap to Ready", func(s *story) {
		a := s.running(web(probed(history.ReadinessProbe))).log(main, history.ReadinessProbe, "fail")
		s.wait(Young)
		s.fault("kubelet-kill")
		a.flags(main, true, true).write().flags(main, true, false).write()
	}},
	{"ready-is-earned not-running", "Ready while waiting", func(s *story) { s.create(web()).flags(main, false, true).write() }},
	{"ready-is-earned ready-before-done", "an init container is Ready while it runs", func(s *story) {
		s.create(web().Init("init")).log("init", history.Start).run("init").flags("init", true, true).write()
	}},
	{"ready-is-earned ready-before-started", "Ready and never started", func(s *story) {
		s.running(web(workload.ProbeWith(history.StartupProbe, v1.ProbeHandler{}))).flags(main, false, true).write()
	}},
	{"startup-gates-probes startup-not-passed", "liveness comes first", func(s *story) {
		s.running(web(probed(history.StartupProbe), probed(history.LivenessProbe))).log(main, history.LivenessProbe, "pass")
	}},
	{"ready-needs-containers container-unready", "a sidecar is left out", func(s *story) {
		s.create(web().Sidecar("sidecar")).log("sidecar", history.Start).run("sidecar").log(main, history.Start).run(main).
			flags(main, true, true).condition(v1.ContainersReady, "", 1).write()
	}},
	{"ready-needs-containers ready-without-containers", "Ready stands alone", func(s *story) { s.running(web()).condition(v1.PodReady, "", 1).write() }},
	{"init-order before-init", "the init container still runs", func(s *story) {
		s.create(web().Init("init")).log("init", history.Start).log(main, history.Start)
	}},
	{"init-order before-init", "the init container failed", func(s *story) {
		s.create(web().Init("init")).log("init", history.Start).log("init", history.Exit, "1").log(main, history.Start)
	}},
	{"init-order before-init", "it does not run again after a power cut", func(s *story) {
		a := s.create(web().Init("init")).log("init", history.Start).log("init", history.Exit, "0").log(main, history.Start)
		s.fault("power-cut")
		a.log(main, history.Start)
	}},
	{"init-order before-init", "by the API alone", func(s *story) { s.create(web(mute).Init("init", mute)).run("init").run(main).write() }},
	{"init-order before-sidecar", "the sidecar has not passed its probe", func(s *story) {
		s.create(web().Sidecar("sidecar", probed(history.StartupProbe))).log("sidecar", history.Start).log(main, history.Start)
	}},
	{"ready-is-earned started-by-kubelet-restart", "and not again in the order of what starts as the power goes", func(s *story) {
		a := s.create(web().Sidecar("sidecar", probed(history.StartupProbe))).log("sidecar", history.Start).run("sidecar").write()
		s.fault("kubelet-restart")
		a.flags("sidecar", true, true).write()
		s.fault("power-cut", func() { a.log(main, history.Start) })
	}},
	{"init-order without-sidecar", "the sidecar never starts", func(s *story) { s.create(web().Sidecar("sidecar")).log(main, history.Start) }},
	{"host-port-exclusive port-shared", "two pods run", func(s *story) {
		s.running(web(workload.HostPort(80)))
		s.running(workload.New("rival", workload.HostPortOn("10.0.0.1", 80, v1.ProtocolTCP)))
	}},
	{"host-port-exclusive sidecar-port-shared", "one port is a sidecar's", func(s *story) {
		s.create(web().Sidecar("sidecar", workload.HostPort(80))).log("sidecar", history.Start).run("sidecar").write()
		s.running(workload.New("rival", workload.HostPort(80)))
	}},
	{"no-unexplained-restart stopped", "a restart of the kubelet stops it", func(s *story) {
		a := s.running(web())
		s.fault("kubelet-restart")
		a.stopped(main).log(main, history.Start).run(main).write()
	}},
	{"no-unexplained-restart stopped", "the power cut was before it began", func(s *story) {
		s.fault("power-cut")
		s.running(web()).stopped(main)
	}},
	{"no-unexplained-restart stopped", "the failed probe was its predecessor's", func(s *story) {
		s.running(web(probed(history.LivenessProbe))).log(main, history.LivenessProbe, "fail").stopped(main).
			log(main, history.Start).run(main).write().stopped(main)
	}},
	{"no-unexplained-restart stopped", "a sidecar of a live pod", func(s *story) {
		s.create(web().Once().Sidecar("sidecar")).log("sidecar", history.Start).log(main, history.Start).stopped("sidecar")
	}},
	{"no-unexplained-restart stopped", "by an event alone", func(s *story) {
		s.create(web(mute)).run(main).write().event("Killing", "Container main definition changed, will be restarted")
	}},
	{"no-unexplained-restart killed", "it starts again with no end", func(s *story) { s.running(web()).log(main, history.Start).run(main).write() }},
	{"no-unexplained-restart killed", "only the API has its end", func(s *story) {
		s.running(web().Once()).exited(main, 137, "Error").phase(v1.PodFailed, "").write()
	}},
	{"start-time-is-fixed start-time-changed", "a restart of the kubelet moves it", func(s *story) {
		a := s.running(web())
		s.fault("kubelet-restart")
		a.with(restamp).write()
	}},
	{"start-time-is-fixed start-time-changed", "a static pod's moves with no fault", func(s *story) { s.running(static(web())).with(restamp).write() }},
	{"qos-class-is-fixed qos-class-changed", "BestEffort turns Burstable", func(s *story) {
		s.running(web()).with(func(p *v1.Pod) { p.Status.QOSClass = v1.PodQOSBurstable }).write()
	}},
	{"phase-matches-containers still-running", "Failed too soon", func(s *story) { s.running(web()).phase(v1.PodFailed, "Evicted").write() }},
	{"phase-matches-containers ended-with-old-status", "Failed a step before its container", func(s *story) {
		s.running(web()).log(main, history.Term).log(main, history.Exit, "143").phase(v1.PodFailed, "Evicted").write().exited(main, 143, "Error").write()
	}},
	{"phase-matches-containers succeeded-in-failure", "exit 1 succeeds", func(s *story) {
		s.running(web().Once()).log(main, history.Exit, "1").exited(main, 1, "Error").phase(v1.PodSucceeded, "").write()
	}},
	{"phase-matches-containers failed-in-success", "exit 0 fails", func(s *story) {
		s.running(web().Once()).log(main, history.Exit, "0").exited(main, 0, "Completed").phase(v1.PodFailed, "").write()
	}},
	{"status-is-well-formed malformed", "the IPs disagree", func(s *story) {
		s.running(web()).with(func(p *v1.Pod) { p.Status.PodIP, p.Status.PodIPs = "10.0.0.1", []v1.PodIP{{IP: "10.0.0.2"}} }).write()
	}},
	{"status-is-well-formed malformed", "a container is listed twice", func(s *story) {
		s.running(web()).with(func(p *v1.Pod) { p.Status.ContainerStatuses = slices.Repeat(p.Status.ContainerStatuses, 2) }).write()
	}},
	{"status-is-well-formed malformed", "a container is not in the spec", func(s *story) {
		s.create(web()).with(func(p *v1.Pod) { p.Status.ContainerStatuses[0].Name = "other" }).write()
	}},
}

func restamp(p *v1.Pod) {
	p.Status.StartTime = &metav1.Time{Time: p.Status.StartTime.Add(time.Second)}
}

func TestEachBreachBreaksOneInvariantAlone(t *testing.T) {
	for _, breach := range breaches {
		t.Run(breach.want+": "+breach.how, func(t *testing.T) {
			s := newStory()
			breach.tell(s)
			s.settle()
			s.end()
			if got := s.findings(); !slices.Equal(got, []string{breach.want}) {
				t.Errorf("found %q", got)
			}
		})
	}
}

func TestEveryInvariantHasABreach(t *testing.T) {
	broken := map[string]bool{}
	for _, breach := range breaches {
		name, _, _ := strings.Cut(breach.want, " ")
		broken["invariant."+name] = true
	}
	for _, rule := range All() {
		if !broken[rule.ID] {
			t.Errorf("no history breaks %s", rule.ID)
		}
	}
}
