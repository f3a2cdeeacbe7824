package differential

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	featuregatetesting "k8s.io/component-base/featuregate/testing"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/features"

	"github.com/podproof/podproof/reference/generation"
)

func withGateOnAndOff(t *testing.T, test func(t *testing.T, enabled bool)) {
	t.Run("gate on", func(t *testing.T) { test(t, true) })
	t.Run("gate off", func(t *testing.T) {
		// 1.34 is the last release in which the gate is not locked on.
		featuregatetesting.SetFeatureGateEmulationVersionDuringTest(quiet{t}, utilfeature.DefaultFeatureGate, version.MustParse("1.34"))
		featuregatetesting.SetFeatureGateDuringTest(quiet{t}, utilfeature.DefaultFeatureGate, features.PodObservedGenerationTracking, false)
		test(t, false)
	})
}

// quiet drops the hundreds of lines that a change of emulated version logs.
type quiet struct{ *testing.T }

func (quiet) Logf(string, ...any) {}

var conditionTypes = []v1.PodConditionType{v1.PodReady, v1.PodScheduled, v1.DisruptionTarget}

func (c *trial) observedStatus() v1.PodStatus {
	status := v1.PodStatus{ObservedGeneration: c.Int64N(3)}
	for range c.IntN(4) {
		status.Conditions = append(status.Conditions, v1.PodCondition{Type: pick(c, conditionTypes...), ObservedGeneration: c.Int64N(3)})
	}
	return status
}

func TestStatusObservedGeneration(t *testing.T) {
	withGateOnAndOff(t, func(t *testing.T, enabled bool) {
		branches := []string{"kept up", "started"}
		if !enabled {
			branches = []string{"kept up", "left unset"}
		}
		run(t, branches, func(c *trial) {
			pod := &v1.Pod{Status: c.observedStatus()}
			pod.Generation = 1 + c.Int64N(9)
			want := podutil.CalculatePodStatusObservedGeneration(pod)
			if got := generation.CalculatePodStatusObservedGeneration(pod, enabled); got != want {
				c.disagree(got, want, pod)
			}
			c.reach("kept up", pod.Status.ObservedGeneration != 0 && want != pod.Status.ObservedGeneration)
			c.reach("started", pod.Status.ObservedGeneration == 0 && want != 0)
			c.reach("left unset", want == 0)
		})
	})
}

func TestConditionObservedGeneration(t *testing.T) {
	withGateOnAndOff(t, func(t *testing.T, enabled bool) {
		branches := []string{"nil status", "set", "set with no conditions"}
		if !enabled {
			branches = []string{"nil status", "set", "left unset beside one that is set"}
		}
		run(t, branches, func(c *trial) {
			var status *v1.PodStatus
			if !c.oneIn(10) {
				status = new(c.observedStatus())
			}
			current, conditionType := 1+c.Int64N(9), pick(c, conditionTypes...)
			want := podutil.CalculatePodConditionObservedGeneration(status, current, conditionType)
			if got := generation.CalculatePodConditionObservedGeneration(status, current, conditionType, enabled); got != want {
				c.disagree(got, want, status, current, conditionType)
			}
			c.reach("nil status", status == nil)
			c.reach("set", want != 0)
			if status != nil {
				c.reach("set with no conditions", want != 0 && len(status.Conditions) == 0)
				for _, condition := range status.Conditions {
					c.reach("left unset beside one that is set", want == 0 && condition.ObservedGeneration != 0)
				}
			}
		})
	})
}
