package run

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// MergeOptions are the arguments of `podproof report`.
type MergeOptions struct {
	// Parts are the artifacts folders of a run's shards, or of one whole run.
	Parts     []string
	Artifacts string
	Baseline  string
	Strict    bool
}

// part is one shard's folder and the report in it.
type part struct {
	dir artifacts.Dir
	*report.Report
}

// Merge does `podproof report` and returns its exit code. It judges the parts'
// histories again, and takes no result from their reports.
func Merge(o MergeOptions, out io.Writer) (int, error) {
	parts, err := readParts(o)
	if err != nil {
		return 0, usage.Wrap(err)
	}
	baseline, err := readBaseline(o.Baseline, o.Artifacts)
	if err != nil {
		return 0, usage.Wrap(err)
	}
	dir, err := makeArtifacts(o.Artifacts)
	if err != nil {
		return 0, err
	}
	if err := dir.Clear(); err != nil {
		return 0, err
	}
	var specs []report.Spec
	for _, p := range parts {
		if err := p.copyTo(dir); err != nil {
			return 0, err
		}
		for _, e := range slices.DeleteFunc(p.Guarantees, func(e report.Entry) bool { return e.Invariant }) {
			for _, spec := range e.Specs {
				specs = append(specs, dir.Judge(e.ID, spec.Spec))
			}
		}
	}
	rep := report.New(specs)
	rep.Strict, rep.Profile, rep.NodeImage, rep.Command = o.Strict, parts[0].Profile, parts[0].NodeImage, parts[0].Command
	for _, p := range parts {
		rep.Strict, rep.Repeated = rep.Strict || p.Strict, append(rep.Repeated, p.Repeated...)
		for _, problem := range p.Problems {
			rep.AddProblem(errors.New(problem))
		}
	}
	if baseline != nil {
		rep.CompareWith(baseline)
	}
	dir.Write(rep)
	_, _ = fmt.Fprintf(out, "%sReports and histories: %s\n", rep.Summary(o.Artifacts), o.Artifacts)
	return rep.ExitCode(), nil
}

// readParts returns the parts in order, provided that they are all of one run.
func readParts(o MergeOptions) ([]part, error) {
	byIndex := map[int]part{}
	var seen []part
	for _, path := range o.Parts {
		if filepath.Base(path) == report.JSONFile {
			path = filepath.Dir(path)
		}
		if resolved(path) == resolved(o.Artifacts) {
			return nil, fmt.Errorf("%s is a part, and would be overwritten by the whole; choose other --artifacts", path)
		}
		rep, err := report.ReadFile(filepath.Join(path, report.JSONFile))
		if err != nil {
			return nil, err
		}
		if rep.Shard == nil {
			rep.Shard = &report.Shard{Index: 1, Count: 1}
		}
		p := part{artifacts.Dir(path), rep}
		for _, other := range seen {
			if why := p.differsFrom(other); why != "" {
				return nil, fmt.Errorf("%s and %s are not parts of one run: %s", other.dir, p.dir, why)
			}
		}
		byIndex[p.Shard.Index], seen = p, append(seen, p)
	}
	var parts []part
	for i, count := 1, max(seen[0].Shard.Count, 1); i <= count; i++ {
		p, found := byIndex[i]
		if !found {
			return nil, fmt.Errorf("shard %d/%d is missing, so there is no report: only %d parts were given", i, count, len(seen))
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func (p part) differsFrom(other part) string {
	mine, theirs := p.kubelets(), other.kubelets()
	shared := slices.ContainsFunc(mine, func(k report.Kubelet) bool { return slices.Contains(theirs, k) })
	switch {
	case p.Shard.Count != other.Shard.Count:
		return fmt.Sprintf("one is of %d shards, and the other of %d", other.Shard.Count, p.Shard.Count)
	case p.Shard.Index == other.Shard.Index:
		return fmt.Sprintf("both are shard %d/%d", p.Shard.Index, p.Shard.Count)
	case p.Shard.Selection != other.Shard.Selection:
		return "they were split from different selections of specs"
	case p.Kubernetes != other.Kubernetes && p.Kubernetes != "" && other.Kubernetes != "":
		return fmt.Sprintf("one ran on Kubernetes %q, and the other on %q", other.Kubernetes, p.Kubernetes)
	case !shared && len(mine) > 0 && len(theirs) > 0:
		return "they ran on different kubelets"
	}
	return ""
}

// kubelets returns those under test, which podproof's own candidate is not.
func (p part) kubelets() (all []report.Kubelet) {
	for _, e := range p.Guarantees {
		all = append(all, e.Kubelets...)
	}
	return slices.DeleteFunc(all, func(k report.Kubelet) bool { return k.Candidate })
}

// copyTo adds the part's histories and logs to the whole's.
func (p part) copyTo(whole artifacts.Dir) error {
	files := os.DirFS(string(p.dir))
	for _, pattern := range []string{report.LogFile, report.HistoryPath("*", "*"), report.LogsDir + "/*/*.log"} {
		names, err := fs.Glob(files, pattern)
		for _, name := range names {
			err = errors.Join(err, appendFile(whole.Path(name), p.dir.Path(name)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendFile makes one log of the parts'. A history that two parts have comes out damaged, and so is no pass.
func appendFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
