package suites_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
)

// In this history the displaced container outlives SIGTERM and is killed, so its journal has no exit.
func TestADisplacedContainerMustBeShownDead(t *testing.T) {
	const dead = `{"name":"incumbent","facts":{"alive":"false"}}`
	killed := string(recorded(t, "displaced-by-sigkill"))
	for name, tc := range map[string]struct {
		mark string
		want guarantee.Result
	}{
		"found dead":   {dead, guarantee.Held},
		"found alive":  {`{"name":"incumbent","facts":{"alive":"true"}}`, guarantee.Violated},
		"never looked": {`{"name":"other"}`, guarantee.Violated},
	} {
		t.Run(name, func(t *testing.T) {
			got := report.JudgeStream(strings.NewReader(strings.Replace(killed, dead, tc.mark, 1)), "")
			if got.Result != tc.want {
				t.Errorf("it is %s, want %s", got.Result, tc.want)
			}
		})
	}
}
