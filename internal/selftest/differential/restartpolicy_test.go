package differential

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	kubecontainer "k8s.io/kubernetes/pkg/kubelet/container"

	"github.com/podproof/podproof/reference/restartpolicy"
)

func TestContainerRestartRules(t *testing.T) {
	branches := []string{"restarts", "stays down", "own policy restarts", "own policy holds back", "In", "NotIn", "Restart", "RestartAllContainers", "no rule matches"}
	run(t, branches, func(c *trial) {
		exitCode := func() int32 { return pick[int32](c, 0, 1, 42, 137, 255) }
		pod := &v1.Pod{Spec: v1.PodSpec{RestartPolicy: pick(c, "", v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever)}}
		container := v1.Container{Name: "main"}
		if !c.oneIn(4) {
			container.RestartPolicy = new(pick(c, v1.ContainerRestartPolicyAlways, v1.ContainerRestartPolicyOnFailure, v1.ContainerRestartPolicyNever))
			for range c.IntN(3) {
				codes := &v1.ContainerRestartRuleOnExitCodes{Operator: pick(c, v1.ContainerRestartRuleOnExitCodesOpIn, v1.ContainerRestartRuleOnExitCodesOpNotIn)}
				for range c.IntN(4) {
					codes.Values = append(codes.Values, exitCode())
				}
				action := pick(c, v1.ContainerRestartRuleActionRestart, v1.ContainerRestartRuleActionRestartAllContainers)
				container.RestartPolicyRules = append(container.RestartPolicyRules, v1.ContainerRestartRule{Action: action, ExitCodes: codes})
			}
		}
		code := exitCode()
		upstream := func(container v1.Container) bool {
			exited := &kubecontainer.Status{Name: "main", State: kubecontainer.ContainerStateExited, ExitCode: int(code)}
			return kubecontainer.ShouldContainerBeRestarted(klog.Background(), &container, pod, &kubecontainer.PodStatus{ContainerStatuses: []*kubecontainer.Status{exited}})
		}

		want := upstream(container)
		if got := restartpolicy.ShouldRestart(pod.Spec, container, code); got != want {
			c.disagree(got, want, pod.Spec, container, code)
		}

		byPod, byOwnPolicy := upstream(v1.Container{Name: "main"}), upstream(v1.Container{Name: "main", RestartPolicy: container.RestartPolicy})
		c.reach("restarts", want)
		c.reach("stays down", !want)
		c.reach("own policy restarts", byOwnPolicy && !byPod)
		c.reach("own policy holds back", !want && byPod)
		c.reach("no rule matches", !want && len(container.RestartPolicyRules) > 0)
		if rule, found := podutil.FindMatchingContainerRestartRule(container, code); found {
			c.reach(string(rule.Action), want != byOwnPolicy)
			c.reach(string(rule.ExitCodes.Operator), want != byOwnPolicy)
		}
	})
}

func TestUnreachableToleration(t *testing.T) {
	unreachable := []v1.Taint{{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute}}
	run(t, []string{"not tolerated", "for a while", "for good", "a later toleration is for good"}, func(c *trial) {
		pod := &v1.Pod{}
		for range c.IntN(5) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{
				Key:               pick(c, "", v1.TaintNodeUnreachable, v1.TaintNodeNotReady),
				Operator:          pick(c, "", v1.TolerationOpEqual, v1.TolerationOpExists, v1.TolerationOpGt),
				Value:             pick(c, "", "", "1"),
				Effect:            pick(c, "", v1.TaintEffectNoExecute, v1.TaintEffectNoSchedule),
				TolerationSeconds: pick(c, nil, nil, new(int64(0)), new(int64(300))),
			})
		}
		// The eviction controller sets a timer from the toleration that this
		// helper picks; the function that does so is not exported.
		upstream := func(tolerations []v1.Toleration) (tolerated, forGood bool) {
			tolerated, used := v1helper.GetMatchingTolerations(klog.Background(), unreachable, tolerations)
			return tolerated, tolerated && used[0].TolerationSeconds == nil
		}

		tolerated, want := upstream(pod.Spec.Tolerations)
		if got := restartpolicy.KeptOnNodeLoss(restartpolicy.Today, pod); got != want {
			c.disagree(got, want, pod.Spec.Tolerations)
		}

		c.reach("not tolerated", !tolerated)
		c.reach("for a while", tolerated && !want)
		c.reach("for good", want)
		if tolerated {
			_, later := upstream(pod.Spec.Tolerations[1:])
			c.reach("a later toleration is for good", later && !want)
		}
	})
}
