package volume

import (
	"context"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// early names a pod of volume.projections-update, and its ConfigMap. That comes at the mark supplied, and has gone again by the mark withdrawn.
const early, supplied, withdrawn = "early", "supplied", "withdrawn"

func createWithoutMap(ctx context.Context, r *framework.Run) {
	r.Create(ctx, workload.New(early, mount(early)).On(r.Node().Name).With(func(p *v1.Pod) {
		p.Spec.Volumes = []v1.Volume{{Name: early, VolumeSource: v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: early}}}}}
	}))
}

// changeMissingMap takes the step that follows a fault.
func changeMissingMap(ctx context.Context, r *framework.Run, after node.Fault) {
	configMaps := r.Client.CoreV1().ConfigMaps(r.Namespace)
	switch after.Name {
	case node.KubeletRestart().Name:
		r.Mark(ctx, supplied)
		framework.CreateObject(ctx, r, configMaps, &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: early}, Data: map[string]string{file: early}})
		r.AwaitFor(ctx, time.Minute, until.Ready(early)) // Tries to mount it back off.
		r.Mark(ctx, early)
		framework.Must(configMaps.Delete(ctx, early, metav1.DeleteOptions{}))
	case node.KubeletKill().Name:
		missed := r.Await(ctx, until.That("the kubelet has missed the ConfigMap", func(h *history.History) bool {
			restart := h.Faults[len(h.Faults)-1].Begin
			return slices.ContainsFunc(h.Events, func(e history.Event) bool {
				return e.Name == early && e.Reason == "FailedMount" && restart.Before(e.At)
			})
		}))
		r.Note(ctx, withdrawn, map[string]string{"missed": strconv.FormatBool(missed), file: framework.Fact(r.Exec(ctx, early, workload.Main, "cat", "/volumes/"+early+"/"+file))})
		r.Delete(ctx, early)
	}
}

func judgeMissingMap(c *judge.Case, pod *history.Pod) {
	if !c.ExpectNone(pod.Journal.Before(c.Mark(supplied).At), "ran-without-volume", "Pod %q ran before its ConfigMap was there", early) {
		return
	}
	if s := c.StateAt(pod, c.Mark(early).At); c.Expect(s.Ready(), "still-waits", s, "The ConfigMap of pod %q has come, and the pod has not started.", early) {
		found := c.Mark(withdrawn)
		c.Expect(found.Facts[file] == early, "files-lost", c.StateAt(pod, found.At), "The ConfigMap of pod %q has gone, and its file gives %q; expected %q.", early, found.Facts[file], early)
		c.Given(found.Facts["missed"] == "true", "the restarted kubelet did not say that it had tried to mount the ConfigMap")
	}
}
