package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/artifacts"
)

// Merge does `podproof report` and returns its exit code.
func Merge(ctx context.Context, o StoredOptions, out io.Writer) (int, error) {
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
	for i := range parts {
		if err := parts[i].copyTo(dir); err != nil {
			return 0, err
		}
		parts[i].dir = dir
	}
	files, err := historiesIn(dir.Path(report.HistoryDir))
	if err != nil {
		return 0, err
	}
	rep, err := UnlessSignalled(ctx, func() (*report.Report, error) { return judgeAgain(files, parts, o.Artifacts) })
	if err != nil {
		return 0, err
	}
	rep.Strict = o.Strict || slices.ContainsFunc(parts, func(p storedRun) bool { return p.Strict })
	if baseline != nil {
		rep.CompareWith(baseline)
	}
	dir.Write(rep)
	_, _ = fmt.Fprintf(out, "%sReports and histories: %s\n", rep.Summary(o.Artifacts), o.Artifacts)
	return rep.ExitCode(), nil
}

// readParts returns the parts in order, provided that they are all of one run.
func readParts(o StoredOptions) ([]storedRun, error) {
	var parts []storedRun
	for _, path := range o.Paths {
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
		p := storedRun{artifacts.Dir(path), rep}
		for _, other := range parts {
			if why := p.differsFrom(other); why != "" {
				return nil, fmt.Errorf("%s and %s are not parts of one run: %s", other.dir, p.dir, why)
			}
		}
		parts = append(parts, p)
	}
	slices.SortFunc(parts, func(a, b storedRun) int { return a.Shard.Index - b.Shard.Index })
	for i, count := 1, parts[0].Shard.Count; i <= count; i++ {
		if i > len(parts) || parts[i-1].Shard.Index != i {
			return nil, fmt.Errorf("shard %d/%d is missing, so there is no report: only %s given", i, count, english.Plural(len(parts), "part was", "parts were"))
		}
	}
	return parts, nil
}

func (p storedRun) differsFrom(other storedRun) string {
	mine, theirs := p.kubelets(), other.kubelets()
	shared := slices.ContainsFunc(mine, func(k report.Kubelet) bool { return slices.Contains(theirs, k) })
	switch {
	case p.Shard.Count != other.Shard.Count:
		return fmt.Sprintf("one is of %s, and the other of %d", english.Plural(other.Shard.Count, "shard", ""), p.Shard.Count)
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
func (p storedRun) kubelets() (all []report.Kubelet) {
	for _, e := range p.Guarantees {
		all = append(all, e.Kubelets...)
	}
	return slices.DeleteFunc(all, func(k report.Kubelet) bool { return k.Candidate })
}

// copyTo adds the part's histories and logs to the whole's.
func (p storedRun) copyTo(whole artifacts.Dir) error {
	histories, errs := historiesIn(p.dir.Path(report.HistoryDir))
	for _, file := range histories {
		errs = errors.Join(errs, appendFile(whole.Path(report.HistoryDir, filepath.Base(file)), file))
	}
	for _, pattern := range []string{report.LogFile, report.LogsDir + "/*/*.log"} {
		names, _ := fs.Glob(os.DirFS(string(p.dir)), pattern) // Only a bad pattern fails.
		for _, name := range names {
			errs = errors.Join(errs, appendFile(whole.Path(name), p.dir.Path(name)))
		}
	}
	return errs
}

// appendFile makes one log of the parts'. A history that two parts have comes out damaged, and so is no pass.
func appendFile(to, from string) error {
	content, err := os.ReadFile(from)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
