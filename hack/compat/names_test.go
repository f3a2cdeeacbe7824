package compat_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/command"
)

func TestTheReleasedNamesAreKept(t *testing.T) {
	stored := released(t, "names.txt", names)
	now := slices.Collect(strings.Lines(names(t, current(t))))
	for line := range strings.Lines(stored) {
		if !slices.Contains(now, line) {
			t.Errorf("this is gone, or has changed: %s", strings.TrimSpace(line))
		}
	}
}

// names builds a checkout, and lists what its users type or match on, one to a line.
func names(t *testing.T, c checkout) string {
	p := programs{t: t, dir: t.TempDir()}
	c.goCommand(t, "build", "-ldflags=-s -w", "-o", p.dir, "./cmd/...")
	c.goCommand(t, "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", p.dir, "./examples/ownspec")
	lines := slices.Concat(p.commands(), p.testerFlags(), p.suiteFlags(), p.catalogue(), p.tryRules(c), makeNames(c.read(t, "Makefile")))
	for kind, args := range map[string][]string{"profile": {"run", "--profile"}, "fault": {"try", "--fault"}, "consent": {"run", "--allow"}} {
		for _, word := range p.completions(args...) {
			lines = append(lines, kind+" "+word)
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n") + "\n"
}

// programs is a folder with the programs of a checkout.
type programs struct {
	t   *testing.T
	dir string
}

// output returns all that a program prints, whatever its exit code.
func (p programs) output(program string, args ...string) string {
	cmd := command.New(p.t.Context(), filepath.Join(p.dir, program), args...)
	cmd.Dir = p.dir
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return string(out)
}

func (p programs) completions(args ...string) (words []string) {
	// The words end at a line such as ":4".
	offered, _, _ := strings.Cut("\n"+p.output("podproof", slices.Concat([]string{"__complete"}, args, []string{""})...), "\n:")
	for line := range strings.Lines(strings.TrimSpace(offered)) {
		words = append(words, strings.Fields(line)[0])
	}
	return words
}

func (p programs) catalogue() (lines []string) {
	var entries []struct {
		ID    string
		Specs []string
	}
	check(p.t, json.Unmarshal([]byte(p.output("podproof", "list", "--json")), &entries))
	for _, entry := range entries {
		lines = append(lines, "id "+entry.ID)
		for _, spec := range entry.Specs {
			lines = append(lines, "spec "+entry.ID+" "+spec)
		}
	}
	return lines
}

// tryRules judges a history of `podproof try`, whose report has a case for each rule.
func (p programs) tryRules(c checkout) (lines []string) {
	zipped, err := gzip.NewReader(bytes.NewReader(p.raw(string(c), "suites/testdata/118321.jsonl.gz")))
	check(p.t, err)
	history, err := io.ReadAll(zipped)
	check(p.t, err)
	check(p.t, os.WriteFile(filepath.Join(p.dir, "try.jsonl"), history, 0o644))
	p.output("podproof", "check", "try.jsonl", "--artifacts", "checked")

	var report struct {
		Guarantees []struct {
			ID    string
			Specs []struct{ Cases []struct{ Name string } }
		}
	}
	check(p.t, json.Unmarshal(p.raw(p.dir, "checked/report.json"), &report))
	for _, guarantee := range report.Guarantees {
		if guarantee.ID == "try.workload" {
			for _, rule := range guarantee.Specs[0].Cases {
				lines = append(lines, "rule "+guarantee.ID+" "+rule.Name)
			}
		}
	}
	return lines
}

func (p programs) raw(dir, name string) []byte {
	content, err := os.ReadFile(filepath.Join(dir, name))
	check(p.t, err)
	return content
}

var (
	makeRule     = regexp.MustCompile(`(?m)^([a-z0-9-]+):.*(?:\n\t.*)*`)
	makeVariable = regexp.MustCompile(`(?m)^(\w+) \?=`)
)

func makeNames(makefile string) (lines []string) {
	for _, rule := range makeRule.FindAllStringSubmatch(makefile, -1) {
		lines = append(lines, "make "+rule[1])
		if strings.Contains(rule[0], "ARGS)") {
			lines = append(lines, "make "+rule[1]+" ARGS=")
		}
	}
	for _, variable := range makeVariable.FindAllStringSubmatch(makefile, -1) {
		lines = append(lines, "make "+variable[1]+"=")
	}
	return lines
}
