package upgrade

import (
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "upgrade.gate-flip",
	Claim: "Through feature gates that are turned, turned back and turned again, the kubelet starts each time, its pods obey the model, and no container restarts.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "three-flips", Workers: 1, Takes: 25 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings},
	Cause: oldNewOldNew((*framework.Node).FlipGates), Judge: judgeChanges(fault.GateFlip),
})
