package priority

import (
	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/reference/admission"
	"github.com/podproof/podproof/suites/internal/contest"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "priority.admission-by-priority",
	Claim: "With PodStartingOrderByPriority on, a kubelet admits a batch of pods by priority, and then oldest first.",
	Reach: guarantee.KubeletConfig,
}, admitPairs("gate-on", contest.GateOn, admission.ByPriority))
