package coverage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/base/command"
)

// Change has the lines of a checkout that differ from an earlier commit, by the path of each Go file but tests. A deleted file has none.
type Change map[string][]int

// hunk matches the head of one, with where it begins in the new file and how long it is there.
var hunk = regexp.MustCompile(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

// ChangeSince compares the files as they stand, untracked ones too, with where the checkout's history parts from a ref.
func ChangeSince(ctx context.Context, dir, ref string) (Change, error) {
	git := func(args ...string) (string, error) {
		return command.Run(ctx, "git", append([]string{"-C", dir, "--literal-pathspecs"}, args...)...)
	}
	base, err := git("merge-base", "--end-of-options", ref, "HEAD")
	if err != nil {
		return nil, fmt.Errorf("%s has no commit %q that its own history shares: %w", dir, ref, err)
	}
	tracked, err := git("diff", "--name-only", "--no-renames", "--relative", "-z", base)
	untracked, otherErr := git("ls-files", "--others", "--exclude-standard", "-z")
	if err := errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	change := Change{}
	for file := range strings.SplitSeq(tracked+"\x00"+untracked, "\x00") {
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			continue
		}
		diff, err := git("diff", "--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-renames", base, "--", file)
		if err != nil {
			return nil, err
		}
		source, _ := os.ReadFile(filepath.Join(dir, file)) // It may have been deleted.
		change[file] = changedLines(diff, source)
	}
	return change, nil
}

// changedLines keeps those that have code. Where code was only taken out, that is the next line that has some.
func changedLines(diff string, source []byte) (lines []int) {
	code := firstTokens(source)
	if diff == "" { // It is untracked.
		return slices.Sorted(maps.Keys(code))
	}
	bodies := hunk.Split(diff, -1)[1:]
	for i, h := range hunk.FindAllStringSubmatch(diff, -1) {
		from, before := number(h[1]), len(lines)
		count := number(cmp.Or(h[2], "1"))
		for line := from; line < from+count; line++ {
			if code[line] > 0 {
				lines = append(lines, line)
			}
		}
		if len(lines) == before && removedCode.MatchString(bodies[i]) {
			lines = append(lines, nextTo(from+max(count, 1), source))
		}
	}
	return slices.Compact(slices.DeleteFunc(lines, func(line int) bool { return line == 0 }))
}

var removedCode = regexp.MustCompile(`(?m)^-[ \t]*[^\s/]`)

// nextTo returns the first line from one on that has any token, a closing brace too, or 0. If that begins another case, it is the line before.
func nextTo(line int, source []byte) int {
	previous := 0
	for at, kind := range tokens(source) {
		if at.Line >= line && (kind == token.CASE || kind == token.DEFAULT) {
			return previous
		} else if at.Line >= line {
			return at.Line
		}
		previous = at.Line
	}
	return 0
}

// firstTokens has, for each line with code, the column of its first token that does not just close something.
func firstTokens(source []byte) map[int]int {
	columns := map[int]int{}
	for at, kind := range tokens(source) {
		if columns[at.Line] == 0 && !slices.Contains([]token.Token{token.RBRACE, token.RPAREN, token.COMMA, token.ELSE}, kind) {
			columns[at.Line] = at.Column
		}
	}
	return columns
}

func tokens(source []byte) iter.Seq2[token.Position, token.Token] {
	return func(yield func(token.Position, token.Token) bool) {
		var s scanner.Scanner
		file := token.NewFileSet().AddFile("", -1, len(source))
		s.Init(file, source, nil, 0)
		for at, kind, _ := s.Scan(); kind != token.EOF; at, kind, _ = s.Scan() {
			if kind != token.SEMICOLON && !yield(file.PositionFor(at, false), kind) {
				return
			}
		}
	}
}

// Line is a changed line, and the block that says whether it ran. That is -1 for a line outside any, such as a constant's.
type Line struct {
	File          string
	Number, Block int
}

// linesOf finds the innermost block at each line's first token. A line that begins outside any, as a function's first does, goes by the next block on it.
func linesOf(file string, numbers []int, source []byte, blocks []Block) (lines []Line) {
	columns := firstTokens(source)
	for _, n := range numbers {
		l, at := Line{file, n, -1}, Position{n, cmp.Or(columns[n], 1)}
		closest := math.MaxInt
		for i, b := range blocks {
			inside := !at.before(b.From) && !b.To.before(at)
			switch length := b.To.Line - b.From.Line; {
			case b.File != file:
			case inside && length < closest:
				l.Block, closest = i, length
			case !inside && closest == math.MaxInt && l.Block < 0 && b.From.Line == n:
				l.Block = i
			}
		}
		if l.Block < 0 {
			l.Block = nearestBefore(file, n, source, blocks)
		}
		lines = append(lines, l)
	}
	return lines
}

// nearestBefore is for a line of a function that no block has, such as a brace after a deleted statement. It takes the function's last block before it, or its first.
func nearestBefore(file string, line int, source []byte, blocks []Block) int {
	fset := token.NewFileSet()
	parsed, _ := parser.ParseFile(fset, file, source, parser.SkipObjectResolution) // The cover tool has read it.
	function, found := functionAt(fset, parsed, line), -1
	for i, b := range blocks {
		if function != "" && b.File == file && b.Function == function && (found < 0 || b.From.Line <= line && blocks[found].From.before(b.From)) {
			found = i
		}
	}
	return found
}
