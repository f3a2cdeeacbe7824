package coverage

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/testbed"
)

const before = `package main

import "syscall"

const limit = 1

func used(x int) int {
	if x > limit {
		return 1
	}
	x++
	return x
}

func unused() int {
	return 2
}

func main() {
	used(0)
	syscall.Kill(syscall.Getpid(), syscall.SIGKILL)
}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhichChangedLinesRanIsKnownAfterSIGKILL(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)) }
	sh := func(script string) {
		_, err := command.Run(t.Context(), "sh", "-ec", `cd "$0"; `+script, dir)
		check(t, err)
	}
	write("main.go", before)
	sh("git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm first")
	after := strings.NewReplacer("limit = 1", "limit = 2", "x > limit", "x >= limit", "return 1", "return 3", "\tx++\n", "", "\treturn 2", "\t// why\n\treturn 4").Replace(before)
	write("main.go", after)
	write("new.go", "package main\n\nfunc added() {\n\tused(1)\n}\n")
	write("new_test.go", "package main\n")

	change, err := ChangeSince(t.Context(), dir, "HEAD")
	check(t, err)
	if diff := cmp.Diff(Change{"main.go": {5, 8, 9, 11, 16}, "new.go": {1, 3, 4}}, change); diff != "" {
		t.Fatal(diff)
	}
	in, err := Instrument(t.Context(), dir, []string{"main.go"})
	check(t, err)
	for name, source := range in.Sources {
		write(name, strings.Replace(source, testbed.CountersFile, "counters", 1))
	}
	sh("go build -o program " + supportFile + " main.go; ! ./program")
	counters, err := os.ReadFile(filepath.Join(dir, "counters"))
	check(t, err)
	var got []string
	for _, l := range linesOf("main.go", change["main.go"], []byte(after), in.Blocks) {
		if l.Block >= 0 {
			got = append(got, fmt.Sprint(l.Number, " ", in.Blocks[l.Block].Function, " ", counters[testbed.CountersOffset+l.Block]))
		}
	}
	if diff := cmp.Diff([]string{"8 used 1", "9 used 0", "11 used 1", "16 unused 0"}, got); diff != "" {
		t.Error(diff)
	}
	if _, err := ChangeSince(t.Context(), dir, "nowhere"); err == nil || !strings.Contains(err.Error(), `no commit "nowhere"`) {
		t.Errorf("an unknown ref gives %v", err)
	}
}

func TestADeletionAtTheEndOfACaseBelongsToThatCase(t *testing.T) {
	const source = "package p\nfunc f(x int) {\nswitch x {\ncase 1:\nf(2)\ncase 2:\n}\n}\n"
	if diff := cmp.Diff([]int{5}, changedLines("@@ -6 +5,0 @@\n-f(3)\n", []byte(source))); diff != "" {
		t.Error(diff)
	}
}
