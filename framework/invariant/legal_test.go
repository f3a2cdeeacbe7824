package invariant

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

// legal are histories that look like a breach and are not.
var legal = map[string]func(s *story){
	"a kubelet restart cancels a start": func(s *story) {
		a := s.create(web())
		s.fault("kubelet-restart", func() { a.log(main, history.Start) })
		a.run(main).exited(main, 128, "StartError")
		a.status(main).State.Terminated.ContainerID = a.status(main).ContainerID
		a.write().log(main, history.Start).run(main).write()
	},
	"a probe's line comes after the status that it explains": func(s *story) {
		s.create(web(probed(history.StartupProbe), probed(history.ReadinessProbe))).run(main).flags(main, true, true).write().
			log(main, history.Start).log(main, history.StartupProbe, "pass").log(main, history.ReadinessProbe, "pass")
	},
	"a probe's line misses the barrier that was already under way": func(s *story) {
		a := s.running(web(probed(history.ReadinessProbe))).flags(main, true, true).write()
		s.mark()
		a.log(main, history.ReadinessProbe, "pass")
	},
	"Ready comes after the probe has failed again": func(s *story) {
		s.running(web(probed(history.ReadinessProbe))).log(main, history.ReadinessProbe, "pass").log(main, history.ReadinessProbe, "fail").
			flags(main, true, true).write()
	},
	"a short pod's journal comes after its end": func(s *story) {
		s.create(web().Once()).run(main).exited(main, 0, "Completed").phase(v1.PodSucceeded, "").write().
			log(main, history.Start).log(main, history.Exit, "0")
	},
	"a static pod's journal comes before its mirror": func(s *story) {
		early := &actor{Pod: &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, story: s}
		early.log("init", history.Start).log("init", history.Exit, "0")
		s.running(static(web().Init("init")))
	},
	"a new pod takes an old one's name, and its journal comes first": func(s *story) {
		old := s.running(web().Once()).succeed().record(true)
		s.settle()
		old.log(main, history.Start)
		s.create(web()).run(main).write()
	},
	"a container starts on a node whose pod the control plane failed": func(s *story) {
		a := s.running(web()).condition(v1.DisruptionTarget, "DeletionByPodGC", 1).phase(v1.PodFailed, "").write()
		s.settle()
		a.log(main, history.Exit, "1").log(main, history.Start)
	},
	"a running pod is rejected and loses its statuses": func(s *story) {
		a := s.running(web()).log(main, history.Exit, "1").log(main, history.Start).run(main).write()
		s.fault("kubelet-restart")
		a.with(func(p *v1.Pod) { p.Status.ContainerStatuses, p.Status.QOSClass = nil, "" }).write().stopped(main)
	},
	"a start fails": func(s *story) {
		s.create(web()).run(main).exited(main, 128, "StartError").write().log(main, history.Start).run(main).write()
	},
	"a killed kubelet loses a start": func(s *story) {
		a := s.create(web(probed(history.StartupProbe))).run(main).write()
		s.fault("kubelet-kill")
		a.log(main, history.Start).log(main, history.StartupProbe, "pass").run(main).flags(main, true, true).write()
	},
	"an init container counts anew after a power cut": func(s *story) {
		a := s.create(web().Init("init")).log("init", history.Start).log("init", history.Exit, "0").run("init").write()
		s.fault("power-cut")
		a.log("init", history.Start).run("init").status("init").RestartCount = 0
		a.write()
	},
	"an init container runs again before the power cut's end is recorded": func(s *story) {
		a := s.create(web().Init("init")).log("init", history.Start).log("init", history.Exit, "0").log(main, history.Start)
		s.fault("power-cut", func() { a.log("init", history.Start).log("init", history.Exit, "0") })
		a.log(main, history.Start)
	},
	"a container restarts in its sandbox without its init container": func(s *story) {
		s.create(web().Init("init")).log("init", history.Start).log("init", history.Exit, "0").
			log(main, history.Start).log(main, history.Exit, "1").log(main, history.Start)
	},
	"a sidecar with no startup probe journals late": func(s *story) {
		s.create(web().Sidecar("sidecar")).log(main, history.Start).log("sidecar", history.Start)
	},
	"two writers cross on DisruptionTarget": func(s *story) {
		s.create(web()).at(3, 3).condition(v1.DisruptionTarget, "", 3).write().condition(v1.DisruptionTarget, "", 2).write()
	},
	"a binding leaves PodScheduled with no generation": func(s *story) {
		s.create(web()).condition(v1.PodScheduled, "", 1).write().condition(v1.PodScheduled, "", 0).write()
	},
	"a sync writes over a probe's newer generation": func(s *story) {
		s.running(web()).flags(main, true, true).at(2, 1).condition(v1.ContainersReady, "", 2).write().condition(v1.ContainersReady, "", 1).write()
	},
	"a port's last holder has exited, and its status is late": func(s *story) {
		s.running(web(workload.HostPort(80)).Once()).log(main, history.Exit, "0")
		s.running(workload.New("next", workload.HostPort(80)))
	},
	"a force-deleted pod still has its port": func(s *story) {
		s.running(web(workload.HostPort(80))).record(true)
		s.running(workload.New("next", workload.HostPort(80)))
	},
	"a rejected pod still has its port": func(s *story) {
		a := s.running(web(workload.HostPort(80)))
		s.running(workload.New("next", workload.HostPort(80)))
		a.event("NodePorts", "")
	},
	"protocols separate ports": func(s *story) {
		s.running(web(workload.HostPort(80)))
		s.running(workload.New("udp", workload.HostPortOn("", 80, v1.ProtocolUDP)))
	},
	"a deletion is heard of after the SIGTERM": func(s *story) {
		s.running(web()).stopped(main).with(func(p *v1.Pod) { p.DeletionTimestamp = &metav1.Time{} }).write()
	},
	"an eviction shows only after two barriers": func(s *story) {
		a := s.running(web()).stopped(main)
		s.mark()
		s.mark()
		a.exited(main, 143, "Error").phase(v1.PodFailed, "Evicted").write()
	},
	"a liveness probe fails": func(s *story) {
		s.running(web(probed(history.LivenessProbe))).log(main, history.LivenessProbe, "fail").stopped(main)
	},
	"a liveness probe times out": func(s *story) {
		s.running(web(probed(history.LivenessProbe))).stopped(main).event("Killing", "Container main failed liveness probe, will be restarted")
	},
	"a container runs out of memory": func(s *story) { s.running(web()).exited(main, 137, "OOMKilled").write() },
	"an image changes": func(s *story) {
		s.running(web()).with(func(p *v1.Pod) { p.Spec.Containers[0].Image = "other" }).write().stopped(main)
	},
	"a deadline passes": func(s *story) {
		s.running(web().With(func(p *v1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(1)) })).stopped(main)
	},
	"a sandbox is lost": func(s *story) { s.running(web()).stopped(main).event("SandboxChanged", "") },
	"a power cut kills": func(s *story) {
		a := s.running(web())
		s.fault("power-cut")
		a.exited(main, 255, "Unknown").write().log(main, history.Start).run(main).write()
	},
	"a shutdown stops": func(s *story) {
		a := s.running(web())
		s.fault("shutdown", func() { a.stopped(main) })
	},
	"a sidecar is stopped when the work is done": func(s *story) {
		s.create(web().Once().Sidecar("sidecar")).log("sidecar", history.Start).log(main, history.Start).log(main, history.Exit, "0").stopped("sidecar")
	},
	"a new kubelet gives a static pod a new start time": func(s *story) {
		a := s.running(static(web()))
		s.fault("kubelet-restart")
		a.with(restamp).write()
	},
}

func TestLegalHistoriesBreakNothing(t *testing.T) {
	for name, tell := range legal {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			tell(s)
			s.settle()
			s.end()
			if got := s.findings(); len(got) > 0 {
				t.Errorf("found %q", got)
			}
		})
	}
}
