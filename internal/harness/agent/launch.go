package agent

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/witness"
	"github.com/podproof/podproof/internal/witness/nodeagent"
)

var (
	//go:embed launch.sh
	launchScript string
	//go:embed leave.sh
	leaveScript string
)

// tokenLife bounds a run. The token dies sooner with its pod, which goes with the namespace.
const tokenLife = 24 * time.Hour

// Launch starts the agent from a pod of image, a busybox, or says why the node
// cannot be driven. It needs Supply. forFaults also requires the programs that faults need.
func (a Agent) Launch(ctx context.Context, image string, forFaults bool) error {
	_, index, err := a.findWitness(ctx)
	if err != nil {
		return err
	}
	pods := a.Client.CoreV1().Pods(a.Namespace())
	pod, err := pods.Create(ctx, a.launcher(image, index, forFaults), metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("a privileged pod was refused: %w", err)
	}
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		if now, err := pods.Get(ctx, pod.Name, metav1.GetOptions{}); err == nil {
			pod = now
		}
		return launched(pod)
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("the pod that starts the agent is still %s: %w", pod.Status.Phase, err)
	}
	if err == nil {
		_, err = a.Run(ctx, "true")
	}
	return err
}

func launched(pod *v1.Pod) (bool, error) {
	why := pod.Status.Message
	for _, c := range pod.Status.ContainerStatuses {
		if w := c.State.Waiting; w != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName"}, w.Reason) {
			return false, fmt.Errorf("it cannot pull %s, for which --image-mirror names another registry: %s", c.Image, w.Message)
		}
		if ended := c.State.Terminated; ended != nil {
			why = cmp.Or(strings.TrimSpace(ended.Message), ended.Reason)
		}
	}
	if pod.Status.Phase == v1.PodFailed {
		return false, errors.New(why)
	}
	return pod.Status.Phase == v1.PodSucceeded, nil
}

// enter gives the launch the pod's account, and the witness as its input.
const enter = `
TOKEN=$(cat /given/token) CA=$(cat /given/ca.crt)
export TOKEN CA
cat /given/witness-* | gzip -d | chroot /proc/1/root /bin/sh -ec "$LAUNCH"`

func (a Agent) launcher(image string, index *v1.ConfigMap, forFaults bool) *v1.Pod {
	known, programs := nodeagent.Settings{Namespace: a.Namespace(), ID: a.id(), Node: a.Node, Patience: Patience}, "sha256sum systemd-run timeout"
	if forFaults {
		known.TaintPrefix = testbed.NodeKeyPrefix + a.Prefix
		programs += " fallocate findmnt pkill xargs"
	}
	encoded, _ := json.Marshal(known) // Strings and numbers always encode.
	settings := map[string]string{
		"PROGRAMS": programs, "PREFIX": a.Prefix, "SETTINGS": string(encoded),
		"WITNESS": witness.StoredName(a.Prefix), "SUM": index.Data[sumKey], "LAUNCH": launchScript, "LEAVE": leaveScript,
	}
	var env []v1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		// The kubelet would expand $(NAME), and turns $$ into $.
		env = append(env, v1.EnvVar{Name: name, Value: strings.ReplaceAll(settings[name], "$", "$$")})
	}
	given := []v1.VolumeProjection{{ServiceAccountToken: &v1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(tokenLife.Seconds()))}}}
	for name := range strings.FieldsSeq("kube-root-ca.crt " + index.Data[piecesKey]) {
		given = append(given, v1.VolumeProjection{ConfigMap: &v1.ConfigMapProjection{LocalObjectReference: v1.LocalObjectReference{Name: name}}})
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "launch-" + a.id() + "-"},
		Spec: v1.PodSpec{
			NodeName: a.Node, HostPID: true, HostNetwork: true, RestartPolicy: v1.RestartPolicyNever,
			ServiceAccountName: account, Tolerations: []v1.Toleration{{Operator: v1.TolerationOpExists}},
			Containers: []v1.Container{{
				Name: "launch", Image: image, ImagePullPolicy: v1.PullIfNotPresent, Env: env,
				Command:                  []string{"sh", "-ec", enter},
				SecurityContext:          &v1.SecurityContext{Privileged: new(true)},
				TerminationMessagePolicy: v1.TerminationMessageFallbackToLogsOnError,
				VolumeMounts:             []v1.VolumeMount{{Name: "given", MountPath: "/given"}},
			}},
			Volumes: []v1.Volume{{Name: "given", VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{Sources: given}}}},
		},
	}
}
