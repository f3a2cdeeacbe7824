package restartpolicy_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/restartpolicy"
)

const (
	always    = v1.RestartPolicyAlways
	onFailure = v1.RestartPolicyOnFailure
	never     = v1.RestartPolicyNever
)

func TestAllowed(t *testing.T) {
	forever, finishes := []v1.RestartPolicy{"", always}, []v1.RestartPolicy{onFailure, never}
	for _, tc := range []struct {
		kind            string
		today, proposal []v1.RestartPolicy
	}{
		{"ReplicationController", forever, slices.Concat(forever, finishes)},
		{"ReplicaSet", forever, forever},
		{"Deployment", forever, forever},
		{"DaemonSet", forever, forever},
		{"StatefulSet", forever, forever},
		{"Job", finishes, finishes},
		{"CronJob", finishes, finishes},
		{"Service", nil, nil},
	} {
		t.Run(tc.kind, func(t *testing.T) {
			for rules, allowed := range map[restartpolicy.Rules][]v1.RestartPolicy{restartpolicy.Today: tc.today, restartpolicy.Proposal2015: tc.proposal} {
				for _, policy := range []v1.RestartPolicy{"", always, onFailure, never, "Sometimes"} {
					if got := restartpolicy.Allowed(rules, tc.kind, policy); got != slices.Contains(allowed, policy) {
						t.Errorf("rules %d, policy %q: got %t", rules, policy, got)
					}
				}
			}
		})
	}
}

func TestShouldRestart(t *testing.T) {
	own := func(policy v1.RestartPolicy, rules ...v1.ContainerRestartRule) v1.Container {
		return v1.Container{RestartPolicy: new(v1.ContainerRestartPolicy(policy)), RestartPolicyRules: rules}
	}
	rule := func(action v1.ContainerRestartRuleAction, operator v1.ContainerRestartRuleOnExitCodesOperator, codes ...int32) v1.ContainerRestartRule {
		return v1.ContainerRestartRule{Action: action, ExitCodes: &v1.ContainerRestartRuleOnExitCodes{Operator: operator, Values: codes}}
	}
	for _, tc := range []struct {
		name      string
		pod       v1.RestartPolicy
		container v1.Container
		want      []int32
	}{
		{"default", "", v1.Container{}, []int32{0, 1, 42}},
		{"Always", always, v1.Container{}, []int32{0, 1, 42}},
		{"OnFailure", onFailure, v1.Container{}, []int32{1, 42}},
		{"Never", never, v1.Container{}, nil},
		{"own Never in an Always pod", always, own(never), nil},
		{"own OnFailure in a Never pod", never, own(onFailure), []int32{1, 42}},
		{"In", never, own(never, rule("Restart", "In", 42)), []int32{42}},
		{"NotIn", never, own(never, rule("Restart", "NotIn", 42)), []int32{0, 1}},
		{"a later rule", never, own(never, rule("Restart", "In", 1), rule("RestartAllContainers", "In", 42)), []int32{1, 42}},
		{"no rule matches", never, own(onFailure, rule("Restart", "In", 7)), []int32{1, 42}},
		{"a rule with no condition", never, own(never, v1.ContainerRestartRule{Action: "Restart"}), nil},
		{"rules with no policy", never, v1.Container{RestartPolicyRules: []v1.ContainerRestartRule{rule("Restart", "In", 42)}}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, code := range []int32{0, 1, 42} {
				if got := restartpolicy.ShouldRestart(v1.PodSpec{RestartPolicy: tc.pod}, tc.container, code); got != slices.Contains(tc.want, code) {
					t.Errorf("exit %d: got %t", code, got)
				}
			}
		})
	}
}

func TestExpect(t *testing.T) {
	runs := func(n int) restartpolicy.Expectation { return restartpolicy.Expectation{Runs: n, Phase: v1.PodRunning} }
	ended := func(phase v1.PodPhase, code int32) restartpolicy.Expectation {
		return restartpolicy.Expectation{Runs: 1, Phase: phase, ExitCode: &code}
	}
	running, exit0, exit1 := restartpolicy.State{Running: true}, restartpolicy.State{}, restartpolicy.State{ExitCode: 1}
	for _, tc := range []struct {
		policy                   v1.RestartPolicy
		first                    restartpolicy.State
		kubeletRestart, powerCut restartpolicy.Expectation
	}{
		{always, running, runs(1), runs(2)},
		{always, exit0, runs(2), runs(3)},
		{always, exit1, runs(2), runs(3)},
		{onFailure, running, runs(1), runs(2)},
		{onFailure, exit0, ended(v1.PodSucceeded, 0), ended(v1.PodSucceeded, 0)},
		{onFailure, exit1, runs(2), runs(3)},
		{never, running, runs(1), ended(v1.PodFailed, 255)},
		{never, exit0, ended(v1.PodSucceeded, 0), ended(v1.PodSucceeded, 0)},
		{never, exit1, ended(v1.PodFailed, 1), ended(v1.PodFailed, 1)},
	} {
		if diff := cmp.Diff(tc.kubeletRestart, restartpolicy.Expect(tc.policy, tc.first, restartpolicy.KubeletRestart)); diff != "" {
			t.Errorf("%s, %+v, kubelet restart (-want +got):\n%s", tc.policy, tc.first, diff)
		}
		if diff := cmp.Diff(tc.powerCut, restartpolicy.Expect(tc.policy, tc.first, restartpolicy.PowerCut)); diff != "" {
			t.Errorf("%s, %+v, power cut (-want +got):\n%s", tc.policy, tc.first, diff)
		}
	}
}

func TestFinishedWorkNeverRunsAgain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		policy := []v1.RestartPolicy{"", always, onFailure, never}[r.IntN(4)]
		code, d := r.Int32N(2)*r.Int32N(256), restartpolicy.Disruption(r.IntN(2))
		finished := !restartpolicy.ShouldRestart(v1.PodSpec{RestartPolicy: policy}, v1.Container{}, code)
		got := restartpolicy.Expect(policy, restartpolicy.State{ExitCode: code}, d)
		keptItsCode := got.ExitCode != nil && *got.ExitCode == code
		if (got.Runs == 1) != finished || (got.Phase != v1.PodRunning) != finished || keptItsCode != finished {
			t.Fatalf("policy %q, exit %d, disruption %d: finished is %t, but got %+v", policy, code, d, finished, got)
		}
	}
}

func TestKeptOnNodeLoss(t *testing.T) {
	pod := func(policy v1.RestartPolicy, phase v1.PodPhase, tolerations ...v1.Toleration) *v1.Pod {
		return &v1.Pod{Spec: v1.PodSpec{RestartPolicy: policy, Tolerations: tolerations}, Status: v1.PodStatus{Phase: phase}}
	}
	tolerating := func(tolerations ...v1.Toleration) *v1.Pod { return pod(always, v1.PodRunning, tolerations...) }
	forGood := v1.Toleration{Key: v1.TaintNodeUnreachable, Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoExecute}
	forAWhile := forGood
	forAWhile.TolerationSeconds = new(int64(300))
	for _, tc := range []struct {
		name            string
		pod             *v1.Pod
		today, proposal bool
	}{
		{"nil pod", nil, false, false},
		{"no toleration", tolerating(), false, false},
		{"tolerates for good", tolerating(forGood), true, true},
		{"tolerates for a while", tolerating(forAWhile), false, false},
		{"for good comes first", tolerating(forGood, forAWhile), true, true},
		{"for a while comes first", tolerating(forAWhile, forGood), false, false},
		{"tolerates everything", tolerating(v1.Toleration{Operator: v1.TolerationOpExists}), true, true},
		{"Equal with no value", tolerating(v1.Toleration{Key: v1.TaintNodeUnreachable}), true, true},
		{"Equal with a value", tolerating(v1.Toleration{Key: v1.TaintNodeUnreachable, Value: "true"}), false, false},
		{"other taint", tolerating(v1.Toleration{Key: v1.TaintNodeNotReady, Operator: v1.TolerationOpExists}), false, false},
		{"other effect", tolerating(v1.Toleration{Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoSchedule}), false, false},
		{"running Never", pod(never, v1.PodRunning, forAWhile), false, true},
		{"Succeeded OnFailure", pod(onFailure, v1.PodSucceeded), false, true},
		{"running OnFailure", pod(onFailure, v1.PodRunning), false, false},
		{"Failed OnFailure", pod(onFailure, v1.PodFailed), false, false},
		{"Succeeded Always", pod(always, v1.PodSucceeded), false, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			today, proposal := restartpolicy.KeptOnNodeLoss(restartpolicy.Today, tc.pod), restartpolicy.KeptOnNodeLoss(restartpolicy.Proposal2015, tc.pod)
			if today != tc.today || proposal != tc.proposal {
				t.Errorf("got %t today and %t under the proposal, want %t and %t", today, proposal, tc.today, tc.proposal)
			}
		})
	}
}
