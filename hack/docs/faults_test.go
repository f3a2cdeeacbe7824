package docs_test

import (
	"testing"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/reference/lifecycle"
)

var effects = map[lifecycle.Effect]string{
	lifecycle.RestartsKubelet: "a restart of the kubelet", lifecycle.RestartsRuntime: "a restart of the runtime",
	lifecycle.CutsPower: "a power cut", lifecycle.ShutsDown: "a graceful shutdown", lifecycle.TakesMemory: "pressure on the node",
	lifecycle.HoldsCalls: "a time in which nothing is due", lifecycle.FailsCalls: "a runtime that does not answer", lifecycle.CutsOff: "a time in which the API is behind",
	lifecycle.KillsSandboxes: "a fault of unknown effect, through which most rules are not judged",
}

func TestFaultsPage(t *testing.T) {
	p := newPage("Faults", code("framework/fault/table.go"))
	p.paragraph("A fault runs as a transient systemd unit on its node. Stopping the unit undoes the fault. " +
		"So does its time running out, after 5 minutes, or 15 for a change of the kubelet or its disks, so a node recovers if podproof dies. " +
		"A fault that cannot show its proof makes the spec inconclusive. A simulated one only imitates what it is named after.")
	for _, f := range fault.All() {
		if effects[f.Effect] == "" {
			t.Errorf("this page has no words for the effect of %s", f.Name)
		}
		facts := []string{"Proof: " + f.Proof, "The model treats it as " + effects[f.Effect] + "."}
		if f.Simulated {
			facts = append(facts, "It is simulated.")
		}
		if f.Consent.Word != "" {
			facts = append(facts, "An existing cluster needs "+code("--allow "+f.Consent.Word)+".")
		}
		if f.Needs != "" {
			facts = append(facts, "It needs "+f.Needs+".")
		}
		switch {
		case f == fault.CrashPoints:
			facts = append(facts, "Specs, the step [crashPoint](scenarios.md#crash-points), `try --crash-point` and `explore` can set one.")
		case f == fault.KubeletSettings:
			facts = append(facts, "Specs and the [step](scenarios.md) `kubeletSettings` can inject it.")
		case f.SpecsOnly == fault.MemoryPressure.SpecsOnly:
			facts = append(facts, "Specs and the [step](scenarios.md) `pressure` can inject it.")
		case f.SpecsOnly != "":
			facts = append(facts, "Only a spec can inject it, because "+f.SpecsOnly+".")
		default:
			facts = append(facts, "Specs, scenarios, `try --fault` and `explore` can inject it.")
		}
		p.heading(2, f.Name)
		p.paragraph("%s", f.Does)
		p.list(facts...)
	}
	var rows [][]string
	for _, h := range guarantee.Hazards() {
		if h.Harm() == "" {
			t.Errorf("nothing says what --allow %s agrees to", h)
		}
		rows = append(rows, []string{code(h), h.Harm()})
	}
	p.heading(2, "Consent")
	p.paragraph("On an [existing cluster](../guides/existing-clusters.md), every fault needs `--disrupt-nodes`. " +
		"Anything that can harm other people's pods also needs its word in `--allow`. `all-faults` stands for each word but `data-loss` and `kubelet-binary`. " +
		"It does not include `drivers`, which is no fault.")
	p.table([]string{"Word", "What it does"}, rows)
	p.expect(t, "faults.md")
}
