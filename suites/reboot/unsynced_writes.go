package reboot

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "reboot.unsynced-writes",
	Claim: "After a power cut that loses unsynced writes, the kubelet and the runtime start, and every pod recovers.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "young-pods", Workers: 1, Takes: 35 * time.Second, Hazards: []guarantee.Hazard{guarantee.DataLoss}, Needs: history.ScratchDisks,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		n.AddScratchDisks(ctx)
		settings := framework.CreateObject(ctx, r, r.Client.CoreV1().ConfigMaps(r.Namespace), &v1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"value": "whole"},
		})
		sized := workload.Requests(v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m"), v1.ResourceMemory: resource.MustParse("16Mi")})
		// The kernel writes data back after half a minute, so the cut must follow at once.
		r.Start(ctx, workload.New("sized", sized).Init("init").On(n.Name), workload.New("with-data").EmptyDir("data", v1.StorageMediumDefault).On(n.Name),
			readsSettings(settings.Name).On(n.Name), workload.New("never").On(n.Name).Once())
		n.Inject(ctx, n.UnsyncedPowerCut())
		r.Await(ctx, until.Running("sized", workload.Main, 1), until.Running("with-data", workload.Main, 1), until.Running("configured", workload.Main, 1),
			until.Ready("sized", "with-data", "configured"), until.Terminal("never"))
		n.Settle(ctx)
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.EachPod([]string{"sized", "with-data", "configured", "never"}, func(c *judge.Case, pod *history.Pod) {
			cut, final := faults.Proven(c, h, fault.UnsyncedPowerCut.Name), c.Final(pod)
			recovered := final.Ready() && len(pod.Journal.After(cut.Begin).Did(history.Start)) > 0 || pod.Name == "never" && final.Terminal()
			c.Expect(recovered, "not-recovered", final, "Pod %q has not come back from the power cut, and is %s.", pod.Name, final.Outcome())
			c.Keeps(pod, lifecycle.RestartPolicy, lifecycle.ContainersKept, lifecycle.EmptyDirKept, lifecycle.InitOrder, lifecycle.RestartCount)
		})
	},
})

// readsSettings describes a pod that is Ready only while the files that its kubelet writes for it have something in them.
func readsSettings(configMap string) *workload.Pod {
	whole := v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{"sh", "-c", "[ -s /settings/value ] && [ -s /etc/hosts ] && [ -s /etc/hostname ]"}}}
	return workload.New("configured", workload.ProbeWith(history.StartupProbe, whole), func(c *v1.Container) {
		c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: configMap, MountPath: "/settings"})
	}).With(func(p *v1.Pod) {
		source := &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: configMap}}
		p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: configMap, VolumeSource: v1.VolumeSource{ConfigMap: source}})
	})
}
