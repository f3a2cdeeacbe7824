package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/podproof/podproof/internal/selftest/mutant"
	"github.com/podproof/podproof/reference/lifecycle"
)

var (
	repository = os.DirFS(root)

	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 -]`)
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
)

// read returns the files that match the patterns, by their paths in the repository.
func read(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		names, err := fs.Glob(repository, pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, name := range names {
			content, err := fs.ReadFile(repository, name)
			if err != nil {
				t.Fatal(err)
			}
			files[name] = string(content)
		}
	}
	return files
}

func manual(t *testing.T) map[string]string {
	return read(t, "README.md", "docs/*.md", "docs/*/*.md")
}

func slug(heading string) string {
	return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func exists(file, anchor string) bool {
	content, err := fs.ReadFile(repository, file)
	return err == nil && (anchor == "" ||
		slices.ContainsFunc(heading.FindAllStringSubmatch(string(content), -1), func(h []string) bool { return slug(h[1]) == anchor }))
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for name, text := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			file := name
			if match[1] != "" {
				file = path.Join(path.Dir(name), match[1])
			}
			if !exists(file, match[2]) {
				t.Errorf("%s: %s leads nowhere", name, match[0])
			}
		}
	}
}

func TestEveryPageThatTheSourceNamesExists(t *testing.T) {
	named := regexp.MustCompile(`\bdocs/[\w/-]+\.md`)
	for _, dir := range []string{"cmd", "deploy", "examples", "framework", "internal", "reference", "suites"} {
		err := fs.WalkDir(repository, dir, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" && path.Ext(name) != ".yaml" {
				return err
			}
			for _, file := range named.FindAllString(read(t, name)[name], -1) {
				if !exists(file, "") {
					t.Errorf("%s names %s, which does not exist", name, file)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryPathThatTheManualNamesExists(t *testing.T) {
	named := regexp.MustCompile("[` ](?:\\./)?((?:cmd|deploy|examples|framework|hack|internal|kind-configs|reference|suites)/[\\w./-]*\\w)")
	// The first is only in the archive, and the reader is asked to write the others.
	absent := []string{"deploy/image.tar", "suites/restart/start_time_kept.go", "framework/fault/scripts/runtime-kill.sh"}
	for name, text := range manual(t) {
		for _, match := range named.FindAllStringSubmatch(text, -1) {
			if _, err := fs.Stat(repository, match[1]); err != nil && !slices.Contains(absent, match[1]) {
				t.Errorf("%s names %s, which does not exist", name, match[1])
			}
		}
	}
}

func TestTheReadmeLinksEveryPage(t *testing.T) {
	pages := manual(t)
	for name := range pages {
		if name != "README.md" && !strings.Contains(pages["README.md"], "]("+name+")") {
			t.Errorf("README.md does not link %s", name)
		}
	}
}

func TestTheReadmeHasTheCountsOfTheCode(t *testing.T) {
	for what, count := range map[string]int{
		"guarantees": len(guarantees()), "invariants": len(lifecycle.Rules()), "known bugs": len(lifecycle.Bugs()), "faulty builds": len(mutant.All()),
	} {
		if want := fmt.Sprintf("[%d %s]", count, what); !strings.Contains(manual(t)["README.md"], want) {
			t.Errorf("README.md does not say %s", want)
		}
	}
}

// Code blocks and the page of commands are exempt, because they quote what podproof prints.
func TestLinesAreShort(t *testing.T) {
	const limit = 160
	for name, text := range manual(t) {
		for line := range strings.SplitSeq(codeBlock.ReplaceAllString(text, ""), "\n") {
			if utf8.RuneCountInString(line) > limit && name != "docs/reference/commands.md" {
				t.Errorf("%s has a line of over %d characters: %s", name, limit, line)
			}
		}
	}
}
