package volume

import (
	"context"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

// image names the pod and its volume, which holds the image that the pod runs.
const image = "image"

const (
	lookAtImage = `cd /volumes; test -x image/bin/sh && echo whole; test -x part/sh && echo part; touch image/file 2>/dev/null || echo read-only`
	wholeImage  = "whole part read-only"
)

// imageVolume is the spec of volume.data-survives for a volume that the runtime mounts.
var imageVolume = framework.Spec{
	Name: image, Workers: 1, Takes: 15 * time.Second, Hazards: faults.CutsPower, Needs: history.Disposable, Uncertified: true,
	Unless: gates.UnlessOn("ImageVolume"), UnlessNode: unlessRuntimeMountsImages,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		own := r.Build(workload.New(image)).Spec.Containers[0].Image
		r.Create(ctx, workload.New(image, mount(image)).On(n.Name).With(func(p *v1.Pod) {
			p.Spec.Volumes = []v1.Volume{{Name: image, VolumeSource: v1.VolumeSource{Image: &v1.ImageVolumeSource{Reference: own, PullPolicy: v1.PullIfNotPresent}}}}
			p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts, v1.VolumeMount{Name: image, MountPath: "/volumes/part", SubPath: "bin"})
		}))
		for restarts, when := range imageLooks {
			if restarts > 0 {
				n.Inject(ctx, node.PowerCut())
			}
			running := r.Await(ctx, until.Running(image, workload.Main, restarts))
			found := strings.Fields(framework.Fact(r.Exec(ctx, image, workload.Main, "sh", "-c", lookAtImage)))
			if r.Note(ctx, when, map[string]string{image: strings.Join(found, " ")}); !running {
				return
			}
		}
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, when := range imageLooks {
			j.Case(when, func(c *judge.Case) {
				found := c.Mark(when)
				c.Expect(found.Facts[image] == wholeImage, "image-not-mounted", c.StateAt(c.Pod(image), found.At),
					"A look at the image volume of pod %q gives %q; expected %q.", image, found.Facts[image], wholeImage)
			})
		}
	},
}

var imageLooks = []string{"at-first", "after-power-cut"}

func unlessRuntimeMountsImages(ctx context.Context, n *framework.Node) string {
	name, release, _ := strings.Cut(n.RuntimeVersion(ctx), "://")
	if have, err := version.ParseGeneric(release); name == "containerd" && (err != nil || have.LessThan(version.MajorMinor(2, 2))) {
		return "containerd mounts images, and parts of them, from 2.2"
	}
	return ""
}
