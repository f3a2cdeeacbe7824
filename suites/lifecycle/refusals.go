package lifecycle

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// refusal is a container that a kubelet must not start, with the reasons that it may give.
type refusal struct {
	container v1.Container
	reasons   []string
}

var badConfig, notPulled = []string{"CreateContainerConfigError"}, []string{"ErrImagePull", "ImagePullBackOff", "RegistryUnavailable"}

// absentImage is at a port of the node itself that nothing listens on.
const absentImage = "localhost:1/absent"

// refused are the pods of lifecycle.spec-applied that have such containers. A cluster's policy may refuse the images of the second.
var refused = []struct {
	pod        string
	needs      history.Feature
	containers []refusal
}{{"refused", history.Debugging, []refusal{
	{v1.Container{Name: "image-is-root", SecurityContext: &v1.SecurityContext{RunAsNonRoot: new(true)}}, badConfig},
	{v1.Container{Name: "user-is-root", SecurityContext: &v1.SecurityContext{RunAsNonRoot: new(true), RunAsUser: new(int64(0))}}, badConfig},
	{v1.Container{Name: "key-is-missing", Env: []v1.EnvVar{{Name: "ABSENT", ValueFrom: &v1.EnvVarSource{
		ConfigMapKeyRef: &v1.ConfigMapKeySelector{LocalObjectReference: v1.LocalObjectReference{Name: "settings"}, Key: "absent"},
	}}}}, badConfig},
	{v1.Container{Name: "map-is-missing", EnvFrom: []v1.EnvFromSource{{ConfigMapRef: &v1.ConfigMapEnvSource{LocalObjectReference: v1.LocalObjectReference{Name: "absent"}}}}}, badConfig},
}}, {"no-image", history.Disposable, []refusal{
	{v1.Container{Name: "never-pulled", Image: absentImage, ImagePullPolicy: v1.PullNever}, []string{"ErrImageNeverPull"}},
	{v1.Container{Name: "not-found", Image: absentImage}, notPulled},
	{v1.Container{Name: "misnamed", Image: "localhost:1/UPPER"}, []string{"InvalidImageName"}},
}}}

func (k refusal) shownIn(s history.State) bool {
	status := s.Container(k.container.Name)
	return status.State.Waiting != nil && slices.Contains(k.reasons, status.State.Waiting.Reason) && status.ContainerID == ""
}

// createRefused returns what holds once each container has been refused.
func createRefused(ctx context.Context, r *framework.Run) (waiting []until.Condition) {
	for _, p := range refused {
		if !r.Node().Offers(ctx, p.needs) {
			continue
		}
		pod := &v1.Pod{}
		pod.Name = p.pod
		for _, k := range p.containers {
			pod.Spec.Containers = append(pod.Spec.Containers, k.container)
			waiting = append(waiting, until.Pods(k.container.Name+" is refused", k.shownIn, p.pod))
		}
		r.Create(ctx, workload.From(pod).On(r.Node().Name))
	}
	return waiting
}

func judgeRefusals(j *judge.Judge) {
	for _, p := range refused {
		j.Case(p.pod, func(c *judge.Case) {
			c.Needs(p.needs)
			s := c.StateAt(c.Pod(p.pod), c.Mark(refusedMark).At)
			for _, k := range p.containers {
				c.Expect(k.shownIn(s), "not-refused", s, "Container %q of pod %q is %s; expected it to wait with one of %v, and never to have run.",
					k.container.Name, p.pod, history.Describe(s.Container(k.container.Name).State), k.reasons)
			}
		})
	}
}
