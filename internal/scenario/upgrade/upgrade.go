// Package upgrade takes pods through an old kubelet, a new one, the old and the new again, and writes that up.
package upgrade

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/internal/scenario/trial"
)

// Run does `podproof upgrade` and returns its exit code.
func Run(ctx context.Context, o trial.Options, out io.Writer) (int, error) {
	change, focus := fault.KubeletSwap, "^upgrade.pods-survive "
	switch {
	case (o.UpgradeFrom == "") == (len(o.FlipGates) == 0):
		return 0, usage.Wrap(errors.New("name the old kubelet with either --upgrade-from or --flip-gate"))
	case o.UpgradeFrom == "":
		change, focus = fault.GateFlip, "^upgrade.gate-flip "
		o.FeatureGates = withGatesOn(o.Options)
	}
	tell := func(j *run.Job, h *history.History, rep *report.Report) string {
		text := WriteUp(h, change, rep, j.CommandLine(j.Words...))
		rep.AddProblem(os.WriteFile(j.Dir.Path(report.UpgradeFile), []byte(text), 0o644))
		return text
	}
	if len(o.Files) > 0 {
		in, err := o.Load(ctx)
		if err != nil {
			return 0, err
		}
		in.Scenario = through(in.Scenario, change)
		return o.Run(ctx, in, append([]string{"upgrade"}, o.Files...), tell, out)
	}
	o.Focus = []string{focus}
	j, err := run.New(ctx, o.Options)
	if err != nil {
		return 0, err
	}
	j.Words = []string{"upgrade"}
	j.Preface = func(rep *report.Report) string {
		h, _ := history.ReadFile(j.Dir.History(j.Specs[0])) // The summary says what is wrong with it.
		return "\n" + tell(j, h, rep)
	}
	return j.Do(ctx, out)
}

// withGatesOn gives a new cluster the gates, so that its API server takes their fields. --feature-gates has the last word.
func withGatesOn(o run.Options) string {
	if o.Reuse || o.Existing.Given() {
		return o.FeatureGates
	}
	return strings.TrimSuffix(strings.Join(o.FlipGates, "=true,")+"=true,"+o.FeatureGates, ",")
}

// through runs a scenario under the old kubelet, and then changes that three times.
func through(s scenario.Scenario, change fault.Fault) scenario.Scenario {
	first := []scenario.Step{{Fault: change.Name}}
	if len(s.Steps) > 0 && s.Steps[0].CrashPoint != nil {
		first, s.Steps = append(first, s.Steps[0]), s.Steps[1:]
	}
	makesPods := func(o scenario.Object) bool { return o.Containers() != nil }
	for _, o := range s.Objects {
		if makesPods(o) {
			first = append(first, scenario.Step{Create: &o})
		}
	}
	last, _ := scenario.FaultSteps(change.Name, change.Name, change.Name) // The name is the table's.
	s.Objects, s.Steps = slices.DeleteFunc(slices.Clone(s.Objects), makesPods), slices.Concat(first, s.Steps, last)
	return s
}
