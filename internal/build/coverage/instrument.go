// Package coverage builds a kubelet that notes which of its blocks have run.
//
// Go's cover tool places the counters. Its run time would keep them in memory until the program exits, so here
// they are a file that the kubelet maps: what was counted is in that file however the kubelet dies.
package coverage

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/sourceedit"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Position is a place in a file.
type Position struct{ Line, Column int }

func (p Position) before(other Position) bool {
	return p.Line < other.Line || p.Line == other.Line && p.Column < other.Column
}

// Block is statements that run together. Its place among a build's blocks is that of its counter.
type Block struct {
	File, Function string
	From, To       Position
	Statements     int
}

// Instrumented is some files with counters.
type Instrumented struct {
	// Sources has those files, and one more in each of their packages, by their paths in the module.
	Sources map[string]string
	Blocks  []Block
}

// Counters is the name that instrumented code has for its counters.
const Counters = "podproofCounters"

// support sorts before a package's own files, so that its variable is set first. Without the file, nothing is noted.
const (
	supportFile = "0podproof.go"
	support     = `package %s

import podproofSyscall "syscall"

var podproofFile = func() []byte {
	const size = %d
	fd, err := podproofSyscall.Open(%q, podproofSyscall.O_RDWR|podproofSyscall.O_CREAT|podproofSyscall.O_CLOEXEC, 0o600)
	if err != nil {
		return make([]byte, size)
	}
	defer podproofSyscall.Close(fd)
	if podproofSyscall.Ftruncate(fd, size) == nil {
		if mapped, err := podproofSyscall.Mmap(fd, 0, size, podproofSyscall.PROT_READ|podproofSyscall.PROT_WRITE, podproofSyscall.MAP_SHARED); err == nil {
			return mapped
		}
	}
	return make([]byte, size)
}()

var ` + Counters + ` = podproofFile[%d:]

func podproofMutated(number byte) bool { return podproofFile[0] == number }
`
)

var (
	counterUse = regexp.MustCompile(Counters + `\.Count\[(\d+)\]`)
	blockPlace = regexp.MustCompile(`(?m)^\t\t(\d+), (\d+), 0x([0-9a-f]+), // \[\d+\]$`)
	blockSize  = regexp.MustCompile(`(?m)^\t\t(\d+), // \d+$`)
)

// Instrument reads Go files under root, by their paths from there.
func Instrument(ctx context.Context, root string, files []string) (Instrumented, error) {
	in, packages := Instrumented{Sources: map[string]string{}}, map[string]string{}
	tool, err := command.Run(ctx, "go", "tool", "-n", "cover")
	if err != nil {
		return in, err
	}
	for _, file := range slices.Sorted(slices.Values(files)) {
		covered, err := command.Run(ctx, tool, "-mode=set", "-var="+Counters, filepath.Join(root, file))
		if err != nil {
			return in, err
		}
		if packages[path.Dir(file)], err = in.add(root, file, covered); err != nil {
			return in, err
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		in.Sources[path.Join(dir, supportFile)] = fmt.Sprintf(support, packages[dir], testbed.CountersOffset+len(in.Blocks), testbed.CountersFile, testbed.CountersOffset)
	}
	return in, nil
}

// add takes what the cover tool made of a file, and returns the name of its package.
func (in *Instrumented) add(root, file, covered string) (string, error) {
	fset := token.NewFileSet()
	parsed, err := parser.ParseFile(fset, filepath.Join(root, file), nil, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	_, code, _ := strings.Cut(covered, "\n") // The first line names the file, by its whole path.
	code, table, _ := strings.Cut(code, "\nvar "+Counters+" = struct {")
	first, places, sizes := len(in.Blocks), blockPlace.FindAllStringSubmatch(table, -1), blockSize.FindAllStringSubmatch(table, -1)
	if len(places) != len(sizes) || len(places) != len(counterUse.FindAllString(code, -1)) {
		return "", fmt.Errorf("%s: this Go's cover tool writes its counters in a way that podproof does not know", file)
	}
	for i, place := range places {
		columns, _ := strconv.ParseUint(place[3], 16, 32)
		b := Block{File: file, From: Position{number(place[1]), int(columns & 0xffff)}, To: Position{number(place[2]), int(columns >> 16)}, Statements: number(sizes[i][1])}
		b.Function = functionAt(fset, parsed, b.From.Line)
		in.Blocks = append(in.Blocks, b)
	}
	in.Sources[file] = counterUse.ReplaceAllStringFunc(code, func(use string) string {
		return fmt.Sprintf("%s[%d]", Counters, first+number(counterUse.FindStringSubmatch(use)[1]))
	})
	return parsed.Name.Name, nil
}

// number reads digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// functionAt names the function that has a line, as Type.Method for a method. It is "" outside any.
func functionAt(fset *token.FileSet, file *ast.File, line int) string {
	for _, d := range file.Decls {
		if fn, is := d.(*ast.FuncDecl); is && fset.Position(fn.Pos()).Line <= line && line <= fset.Position(fn.End()).Line {
			return sourceedit.QualifiedName(fn)
		}
	}
	return ""
}
