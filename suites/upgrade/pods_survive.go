package upgrade

import (
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "upgrade.pods-survive",
	Claim: "Through an upgrade, a rollback and another upgrade, the kubelet starts each time, and its pods obey the model. " +
		"Within a minor release, no container restarts.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "old-new-old-new", Workers: 1, Takes: 25 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletBinary}, Needs: history.SecondKubelet,
	Cause: oldNewOldNew((*framework.Node).SwapKubelet), Judge: judgeChanges(fault.KubeletSwap),
})
