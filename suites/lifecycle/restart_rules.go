package lifecycle

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/lifecycle"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

const restartAllGate = "RestartAllContainersOnContainerExits"

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.restart-rules",
	Claim: "A container's own restart policy and rules, RestartAllContainers too, hold through faults, and for an exit while the kubelet is down. " +
		"A restart of all that a kubelet had begun is finished by the next.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, exitWhileDown("own-policy", gates.OwnPolicies, node.RuntimeRestart(), []ownRules{
	{name: "own-never", pod: v1.RestartPolicyOnFailure, own: v1.ContainerRestartPolicyNever, exit: 1},
	{name: "own-always", pod: v1.RestartPolicyNever, own: v1.ContainerRestartPolicyAlways, exit: 0, restarts: true},
	{name: "rule-matches", pod: v1.RestartPolicyNever, own: v1.ContainerRestartPolicyNever, action: v1.ContainerRestartRuleActionRestart, exit: ruleCode, restarts: true},
	{name: "rule-misses", pod: v1.RestartPolicyNever, own: v1.ContainerRestartPolicyNever, action: v1.ContainerRestartRuleActionRestart, exit: 1},
	{name: "rule-excludes", pod: v1.RestartPolicyNever, own: v1.ContainerRestartPolicyNever, action: v1.ContainerRestartRuleActionRestart, notIn: true, exit: 1, restarts: true},
}), exitWhileDown("power-cut", gates.OwnPolicies, node.PowerCut(), []ownRules{
	// Where the one policy would bring a container back and the other would not, a power cut meets known bugs.
	{name: "own-always", pod: v1.RestartPolicyOnFailure, own: v1.ContainerRestartPolicyAlways, exit: 0, restarts: true},
	{name: "own-on-failure", pod: v1.RestartPolicyAlways, own: v1.ContainerRestartPolicyOnFailure, exit: 0},
}), exitWhileDown("restart-all", restartAllGate, node.RuntimeRestart(), []ownRules{restartsAll("all")}), killedHalfway)

func restartsAll(name string) ownRules {
	return ownRules{name: name, pod: v1.RestartPolicyNever, own: v1.ContainerRestartPolicyNever, action: v1.ContainerRestartRuleActionRestartAllContainers, exit: ruleCode, restarts: true}
}

// ruleCode is the exit code that a rule matches.
const ruleCode = 42

// ownRules is a pod whose main container has a policy of its own, and a rule if action is set.
type ownRules struct {
	name   string
	pod    v1.RestartPolicy
	own    v1.ContainerRestartPolicy
	action v1.ContainerRestartRuleAction
	// notIn has the rule match every other code.
	notIn bool
	exit  int
	// restarts says what to wait for. The model says what is right.
	restarts bool
	// earlierRuns is how many a power cut has ended.
	earlierRuns int
}

func (o ownRules) describe() *workload.Pod {
	pod := workload.New(o.name, workload.OwnPolicy(o.own), func(c *v1.Container) {
		if o.action != "" {
			codes := &v1.ContainerRestartRuleOnExitCodes{Operator: v1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{ruleCode - 1, ruleCode, ruleCode + 1}}
			if o.notIn {
				codes.Operator = v1.ContainerRestartRuleOnExitCodesOpNotIn
			}
			unused := &v1.ContainerRestartRuleOnExitCodes{Operator: v1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{7}}
			c.RestartPolicyRules = []v1.ContainerRestartRule{{Action: v1.ContainerRestartRuleActionRestart, ExitCodes: unused}, {Action: o.action, ExitCodes: codes}}
		}
	}).Restart(o.pod)
	if o.action == v1.ContainerRestartRuleActionRestartAllContainers {
		pod.Init("init").Container("second")
	}
	return pod
}

func (o ownRules) reached(h *history.History) bool {
	pod := h.Pod(o.name)
	s, _ := pod.States.Last()
	if !o.restarts {
		return s.Terminal()
	}
	return s.Ready() && !slices.ContainsFunc(s.Containers(), func(c v1.ContainerStatus) bool {
		return pod.Journal.Starts(c.Name) != 2+o.earlierRuns || c.RestartCount == 0
	})
}

func exitWhileDown(name, gate string, first node.Fault, cases []ownRules) framework.Spec {
	var hazards []guarantee.Hazard
	if first.Hazard == guarantee.PowerCut {
		hazards = faults.CutsPower
		for i := range cases {
			cases[i].earlierRuns = 1
		}
	}
	return framework.Spec{
		Name: name, Workers: 1, Takes: 20 * time.Second,
		Unless: gates.UnlessOn(gate), Hazards: hazards,
		Cause: func(ctx context.Context, r *framework.Run) {
			n := r.Node()
			var pods []*workload.Pod
			var outcomes []until.Condition
			for _, o := range cases {
				pods, outcomes = append(pods, o.describe().On(n.Name)), append(outcomes, until.That(o.name+": its exit has had its effect", o.reached))
			}
			r.Start(ctx, pods...)
			n.Inject(ctx, first)
			n.Flush(ctx)
			for _, o := range cases {
				r.Need(ctx, until.Running(o.name, workload.Main, o.earlierRuns))
			}
			n.During(ctx, node.KubeletKill(), func() {
				for _, o := range cases {
					n.Exit(ctx, o.name, workload.Main, o.exit)
				}
			})
			r.Await(ctx, outcomes...)
			n.Settle(ctx)
		},
		Judge: func(j *judge.Judge, h *history.History) {
			for _, o := range cases {
				j.EachPod([]string{o.name}, func(c *judge.Case, pod *history.Pod) {
					faults.Proven(c, h, node.KubeletKill().Name)
					if c.Obeys(pod, lifecycle.RestartPolicy, lifecycle.Phase, lifecycle.EndPhase, lifecycle.InitOrder, lifecycle.NoUnexplained) {
						c.Given(o.reached(h), "the exit in pod %q had not had its effect by the end", o.name)
					}
				})
			}
		},
	}
}
