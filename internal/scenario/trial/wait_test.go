package trial

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/history"
)

func TestAPodThatIsOnlyWrittenAgainHasNotChanged(t *testing.T) {
	var states history.States
	for second, gate := range []v1.ConditionStatus{v1.ConditionTrue, v1.ConditionFalse, v1.ConditionFalse, v1.ConditionFalse} {
		at := start.Add(time.Duration(second) * time.Second)
		conditions := []v1.PodCondition{{Type: "example.com/open", Status: gate, LastProbeTime: metav1.NewTime(at)}}
		states = append(states, history.State{Pod: &v1.Pod{Status: v1.PodStatus{Conditions: conditions}}, At: history.Moment{Time: at}})
	}
	if got := lastChange(states).Sub(start); got != time.Second {
		t.Errorf("the last change is at %s, want 1s", got)
	}
}
