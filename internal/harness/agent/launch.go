package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

var (
	//go:embed launch.sh
	launchScript string
	//go:embed agent.sh
	agentScript string
	//go:embed leave.sh
	leaveScript string
)

// tokenLife bounds a run. The token dies sooner with its pod, which goes with the namespace.
const tokenLife = 24 * time.Hour

// Launch starts the agent from a pod of image, a busybox, or says why the node
// cannot be driven. forFaults also requires all that faults need of the node.
func (a Agent) Launch(ctx context.Context, image string, forFaults bool) error {
	pods := a.Client.CoreV1().Pods(a.Namespace())
	pod, err := pods.Create(ctx, a.launcher(image, forFaults), metav1.CreateOptions{})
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

func (a Agent) launcher(image string, forFaults bool) *v1.Pod {
	settings := map[string]string{
		"UNITS": "kubelet", "PROGRAMS": "curl base64 gzip sha256sum systemd-run timeout",
		"NAMESPACE": a.Namespace(), "PREFIX": a.Prefix, "ID": a.id(), "PATIENCE": strconv.Itoa(int(Patience.Seconds())),
		"LAUNCH": launchScript, "AGENT": agentScript, "LEAVE": leaveScript,
	}
	if forFaults {
		settings["UNITS"] += " containerd"
		settings["PROGRAMS"] += " fallocate findmnt pkill xargs"
	}
	var env []v1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		// The kubelet would expand $(NAME), and turns $$ into $.
		env = append(env, v1.EnvVar{Name: name, Value: strings.ReplaceAll(settings[name], "$", "$$")})
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "launch-" + a.id() + "-"},
		Spec: v1.PodSpec{
			NodeName: a.Node, HostPID: true, HostNetwork: true, RestartPolicy: v1.RestartPolicyNever,
			ServiceAccountName: account, Tolerations: []v1.Toleration{{Operator: v1.TolerationOpExists}},
			Containers: []v1.Container{{
				Name: "launch", Image: image, ImagePullPolicy: v1.PullIfNotPresent, Env: env,
				Command:                  []string{"sh", "-ec", `TOKEN=$(cat /account/token) CA=$(cat /account/ca.crt) exec chroot /proc/1/root /bin/sh -ec "$LAUNCH"`},
				SecurityContext:          &v1.SecurityContext{Privileged: new(true)},
				TerminationMessagePolicy: v1.TerminationMessageFallbackToLogsOnError,
				VolumeMounts:             []v1.VolumeMount{{Name: "account", MountPath: "/account"}},
			}},
			Volumes: []v1.Volume{{Name: "account", VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{Sources: []v1.VolumeProjection{
				{ServiceAccountToken: &v1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(tokenLife.Seconds()))}},
				{ConfigMap: &v1.ConfigMapProjection{LocalObjectReference: v1.LocalObjectReference{Name: "kube-root-ca.crt"}}},
			}}}}},
		},
	}
}
