package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// StoredOptions are the arguments of `podproof check` and `podproof report`.
type StoredOptions struct {
	// Paths are the artifacts folders of runs or of shards. Check takes history files too.
	Paths []string
	// Artifacts is where the reports go. Check writes none if it is empty, and takes no Baseline.
	Artifacts, Baseline string
	Strict              bool
}

// storedRun is the artifacts folder of an earlier run, and the report in it.
type storedRun struct {
	dir artifacts.Dir
	*report.Report
}

// judgeAgain judges history files, and takes no result from the reports of
// their runs. Those say which histories there must be, and that there are no others.
// The new report names the files by their paths from output, if that is set.
func judgeAgain(files []string, runs []storedRun, output string) (*report.Report, error) {
	type name struct{ id, spec string }
	expected, listed := map[string]name{}, map[string]bool{}
	for _, r := range runs {
		folder := resolved(r.dir.Path(report.HistoryDir))
		for _, e := range r.Guarantees {
			for _, s := range e.Specs {
				if listed[folder] = true; !e.Invariant {
					expected[filepath.Join(folder, filepath.Base(report.HistoryPath(e.ID, s.Spec)))] = name{e.ID, s.Spec}
				}
			}
		}
	}
	var specs []report.Spec
	var unlisted []error
	for _, file := range files {
		path := filepath.Join(resolved(filepath.Dir(file)), filepath.Base(file))
		if relative, err := filepath.Rel(resolved(output), path); err == nil && output != "" {
			file = relative
		}
		spec, err := artifacts.JudgeFile(path, file)
		if err != nil {
			return nil, usage.Wrap(err)
		}
		want, found := expected[strings.TrimSuffix(path, report.Zipped)]
		if delete(expected, strings.TrimSuffix(path, report.Zipped)); !found && listed[filepath.Dir(path)] {
			unlisted = append(unlisted, fmt.Errorf("%s is a history that the run's %s does not list", file, report.JSONFile))
		}
		specs = append(specs, spec.As(want.id, want.spec))
	}
	for _, missing := range expected {
		specs = append(specs, report.Unjudged(missing.id, missing.spec, "it did not run, or its history is gone"))
	}
	rep := report.New(specs)
	rep.AddProblem(errors.Join(unlisted...))
	rep.Profile, rep.ProfileVersion, rep.NodeImage = runs[0].Profile, runs[0].ProfileVersion, runs[0].NodeImage
	if words := ownCommand.FindStringSubmatch(runs[0].Command); words != nil {
		rep.Command = command.Line(os.Args[0]) + words[1]
	}
	for _, r := range runs {
		rep.Repeated, rep.Focused = append(rep.Repeated, r.Repeated...), rep.Focused || r.Focused
		if rep.Coverage == nil {
			rep.Coverage = r.Coverage
		} else if r.Coverage != nil {
			rep.Coverage.Add(*r.Coverage)
		}
		for _, problem := range r.Problems {
			rep.AddProblem(errors.New(problem))
		}
	}
	return rep, nil
}

// ownCommand matches only what CommandLine writes. A report may be anyone's, and people paste its command.
var ownCommand = regexp.MustCompile(`^(?:'[^']*'|\S+)( (?:run|try|explore)\b(?:[\w@%+=:,./ -]|'[^']*'|"'"|\\'|` + regexp.QuoteMeta(rebootVariable) + `)*)$`)
