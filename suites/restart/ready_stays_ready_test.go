package restart

import (
	"testing"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
)

func TestOnlyARestartOfTheKubeletExplainsAFlap(t *testing.T) {
	at := func(seconds float64) time.Time { return time.Unix(0, int64(seconds*float64(time.Second))) }
	h := &history.History{Faults: []history.Fault{{}, {}}}
	h.Faults[0].Name, h.Faults[0].Begin.Time = fault.KubeletKill.Name, at(10.5)
	h.Faults[1].Name, h.Faults[1].Begin.Time = fault.RuntimeRestart.Name, at(20.5)
	for flap, want := range map[float64]bool{9: false, 10: true, 20: true, 21: false} {
		if got := followsKubeletFault(h, at(flap)); got != want {
			t.Errorf("a flap at %v s follows the kubelet's restart: %t", flap, got)
		}
	}
}
