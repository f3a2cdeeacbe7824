package sample

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/coverage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/run/relevant"
	_ "github.com/podproof/podproof/suites"
)

const program = `package main

import "fmt"

func sign(x int) (string, error) {
	if x < 0 {
		return "negative", nil
	}
	return "positive", nil
}

func main() {
	word, _ := sign(1)
	fmt.Print(word)
}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachMutationActsOnlyWhileItIsOn(t *testing.T) {
	const file = kubeletDir + "prober/main.go"
	root := t.TempDir()
	dir := filepath.Dir(filepath.Join(root, file))
	check(t, os.MkdirAll(dir, 0o755))
	check(t, os.WriteFile(filepath.Join(root, file), []byte(program), 0o644))
	in, err := coverage.Instrument(t.Context(), root, []string{file})
	check(t, err)
	mutations, err := Draw(in, 10, 1)
	check(t, err)
	for name, source := range Apply(in.Sources, mutations) {
		check(t, os.WriteFile(filepath.Join(root, name), []byte(strings.Replace(source, testbed.CountersFile, "counters", 1)), 0o644))
	}
	run := func(script string) string {
		out, err := command.Run(t.Context(), "sh", "-ec", `cd "$0"; `+script, dir)
		check(t, err)
		return out
	}
	got := map[string]string{"none": run("go build -o program *.go; ./program")}
	for i, m := range mutations {
		got[strings.TrimPrefix(m.ID, file)] = run(fmt.Sprintf(`printf '\%o' >counters; ./program`, i+1))
	}
	if diff := cmp.Diff(map[string]string{"none": "positive", ":5:early-return": "", ":6:negated-condition": "negative", ":12:early-return": "", ":14:dropped-call": ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpecsAreChosenByWhatOnlyTheyRun(t *testing.T) {
	block := coverage.Block{File: "a.go", Function: "f"}
	r := Reach{Blocks: []coverage.Block{block, block, block}, Counters: map[string][]byte{
		"common one": {1, 0, 0}, "other one": {1, 0, 0}, "rare one": {1, 1, 0}, "rare two": {1, 1, 0}, "elsewhere one": {0, 0, 0},
	}, Seconds: map[string]float64{"common one": 9, "other one": 1}}
	r.index()
	if diff := cmp.Diff([]string{"rare one", "other one", "common one", "rare two"}, r.specsFor(Mutation{file: "a.go", Function: "f"}, 5)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string][]string{"a.go": {"rare one", "rare two"}}, r.Map()); diff != "" || r.specsFor(Mutation{block: 2}, 5) != nil {
		t.Error(diff, r.specsFor(Mutation{block: 2}, 5))
	}
}

func TestTheInterval(t *testing.T) {
	if got := wilson(48, 60); math.Abs(got[0]-0.682)+math.Abs(got[1]-0.882) > 0.002 {
		t.Errorf("48 of 60 gives %v", got)
	}
}

func TestTheStoredMapNamesOnlySpecsThatExist(t *testing.T) {
	specs := map[string]bool{}
	for _, l := range testbed.Listings() {
		specs[l.Text()] = true
	}
	for file, named := range relevant.Map() {
		for _, spec := range named {
			if !specs[spec] {
				t.Fatalf("%s has %q; docs/guides/contributing.md says how to write the map again", file, spec)
			}
		}
	}
	if named, _ := relevant.Specs([]string{kubeletDir + "active_deadline.go"}); !strings.Contains(fmt.Sprint(named), "lifecycle.deadline") {
		t.Errorf("the deadline has the specs %q", named)
	}
}
