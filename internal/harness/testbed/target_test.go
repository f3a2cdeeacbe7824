package testbed_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/testbed"
	_ "github.com/podproof/podproof/suites"
)

func TestWithheld(t *testing.T) {
	named := func(allowed ...guarantee.Hazard) *testbed.Existing {
		return &testbed.Existing{Disrupt: true, Allowed: allowed}
	}
	specs := map[string]testbed.Listing{}
	for _, l := range testbed.Listings() {
		specs[l.Text()] = l
	}
	for _, tc := range []struct {
		spec     string
		existing *testbed.Existing
		want     string
	}{
		{"reboot.init-order power-cut", nil, ""},
		{"ports.conflict-rules pairs", &testbed.Existing{}, ""},
		{"runonce.policy-matrix kubelet-restart", &testbed.Existing{}, "add --disrupt-nodes SELECTOR"},
		{"runonce.policy-matrix kubelet-restart", named(), ""},
		{"runonce.policy-matrix power-cut", &testbed.Existing{}, "add --disrupt-nodes SELECTOR --allow power-cut"},
		{"runonce.policy-matrix power-cut", &testbed.Existing{Allowed: guarantee.Hazards()}, "add --disrupt-nodes SELECTOR"},
		{"runonce.policy-matrix power-cut", named(guarantee.Shutdown), "add --allow power-cut"},
		{"runonce.policy-matrix power-cut", named(guarantee.PowerCut), ""},
		{"generation.node-shutdown graceful", named(guarantee.Shutdown), "add --allow kubelet-config"},
		{"generation.pressure-eviction memory", named(guarantee.KubeletSettings), "add --allow pressure"},
		{"generation.scheduler-preemption preempted", named(), "add --allow eviction"},
		{"generation.pod-gc node-deleted", named(), "add --allow ghost-node"},
		{"priority.start-order strict", named(guarantee.PowerCut), "add --allow kubelet-config"},
		{"runonce.node-loss lost-and-back", named(guarantee.Hazards()...), "it needs 2 nodes, and the run has 1"},
	} {
		l, found := specs[tc.spec]
		got := testbed.Target{Existing: tc.existing, Workers: map[string]testbed.Worker{"a": {}}}.Withheld(l)
		if !found || !strings.HasSuffix(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s with %+v: got %q, want %q", tc.spec, tc.existing, got, tc.want)
		}
	}
}
