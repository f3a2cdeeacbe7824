package suites_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/reference/lifecycle"
)

const faultsIntroduction = `# Faults

'make docs' generates this page from 'framework/fault/table.go'.

A fault runs as a transient systemd unit on its node. Stopping the unit undoes the fault.
So does its time running out, after 5 minutes, or 15 for 'kubelet-settings', so a node recovers if podproof dies.
A fault that cannot show its proof makes the spec inconclusive. A simulated one only imitates what it is named after.
`

const consentIntroduction = `
## Consent

On an [existing cluster](existing-clusters.md), every fault needs '--disrupt-nodes'. Anything that can harm other people's pods also needs its word in '--allow'.
`

var effects = map[lifecycle.Effect]string{
	lifecycle.RestartsKubelet: "a restart of the kubelet", lifecycle.RestartsRuntime: "a restart of the runtime",
	lifecycle.CutsPower: "a power cut", lifecycle.ShutsDown: "a graceful shutdown", lifecycle.TakesMemory: "memory pressure",
}

func TestFaultsPage(t *testing.T) {
	page := strings.ReplaceAll(faultsIntroduction, "'", "`")
	for _, f := range fault.All() {
		if effects[f.Effect] == "" {
			t.Errorf("this page has no words for the effect of %s", f.Name)
		}
		page += "\n## " + f.Name + "\n\n" + f.Does + "\n\n- Proof: " + f.Proof + "\n- The model treats it as " + effects[f.Effect] + ".\n"
		if f.Simulated {
			page += "- It is simulated.\n"
		}
		if f.Consent.Word != "" {
			page += "- An existing cluster needs " + code("--allow "+f.Consent.Word) + ".\n"
		}
		if f.SpecsOnly != "" {
			page += "- Only a spec can inject it, because " + f.SpecsOnly + ".\n"
		} else {
			page += "- Specs, scenarios, `try --fault` and `explore` can inject it.\n"
		}
	}
	var rows string
	for _, h := range guarantee.Hazards() {
		if h.Harm() == "" {
			t.Errorf("nothing says what --allow %s agrees to", h)
		}
		rows += row(code(string(h)), h.Harm())
	}
	expectPage(t, "faults.md", page+strings.ReplaceAll(consentIntroduction, "'", "`")+table(rows, "Word", "What it does"))
}
