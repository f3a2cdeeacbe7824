package testbed_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/testbed"
	_ "github.com/podproof/podproof/suites"
)

func TestWithheld(t *testing.T) {
	named := func(allowed ...guarantee.Hazard) *testbed.Loan { return &testbed.Loan{Disrupt: true, Allowed: allowed} }
	specs := map[string]testbed.Listing{}
	for _, l := range testbed.Listings() {
		specs[l.Text()] = l
	}
	for _, tc := range []struct {
		spec string
		loan *testbed.Loan
		want string
	}{
		{"reboot.init-order power-cut", nil, ""},
		{"ports.conflict-rules pairs", &testbed.Loan{}, ""},
		{"runonce.policy-matrix kubelet-restart", &testbed.Loan{}, "add --disrupt-nodes SELECTOR"},
		{"runonce.policy-matrix kubelet-restart", named(), ""},
		{"runonce.policy-matrix power-cut", &testbed.Loan{}, "add --disrupt-nodes SELECTOR --allow power-cut"},
		{"runonce.policy-matrix power-cut", &testbed.Loan{Allowed: guarantee.Hazards()}, "add --disrupt-nodes SELECTOR"},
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
		got := testbed.Target{Loan: tc.loan, Workers: map[string]testbed.Worker{"a": {}}}.Withheld(l)
		if !found || !strings.HasSuffix(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s on the terms %+v: got %q, want %q", tc.spec, tc.loan, got, tc.want)
		}
	}
}
