package compat_test

import (
	"regexp"
	"slices"
	"strings"
)

// No help lists these, so they are asked for by name.
var (
	hiddenCommands = []string{"sonobuoy", "bench", "soak", "mutants", "track-record"}
	synonymsOfRun  = []string{"--focus-regex", "--skip-regex", "--parallel", "--report-dir", "--ginkgo.focus", "--ginkgo.skip", "--ginkgo.label-filter"}
	testerFlags    = []string{"--focus-regex", "--skip-regex", "--label-filter", "--parallel", "--kubeconfig", "--context", "--disrupt-nodes"}
)

var (
	// flagLine matches a flag in cobra's help: its shorthand, its name, whether it has a value, and its usage.
	flagLine = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w.-]+)( \S+)?  +(.*)$`)
	// goFlagLine matches a flag in the help of package flag.
	goFlagLine = regexp.MustCompile(`(?m)^  (-[\w-]+)( \S+)?\s+(.*)$`)
	// flagDefault matches a default that is a value, and not one in prose, which may be reworded.
	flagDefault = regexp.MustCompile(` \(default (\d\S*|true|".*")\)$`)
)

// commands lists each command and its flags.
func (p programs) commands() (lines []string) {
	for _, name := range slices.Concat(p.completions(), hiddenCommands) {
		help := p.output("podproof", name, "--help")
		if !strings.Contains(help, "podproof "+name) {
			continue
		}
		lines = append(lines, "podproof "+name)
		for _, m := range flagLine.FindAllStringSubmatch(help, -1) {
			shorthand, flag, hasValue, usage := m[1], m[2], m[3] != "", m[4]
			line := "podproof " + name + " " + flag
			if hasValue {
				line += p.valueOf(flag, "podproof", name)
			}
			lines = append(lines, line+flagDefault.FindString(usage))
			if shorthand != "" {
				lines = append(lines, line+" as "+shorthand)
			}
		}
	}
	for _, flag := range synonymsOfRun {
		lines = append(lines, "podproof run "+flag+p.valueOf(flag, "podproof", "run"))
	}
	return lines
}

func (p programs) testerFlags() (lines []string) {
	const tester = "kubetest2-tester-podproof"
	for _, flag := range testerFlags {
		lines = append(lines, tester+" "+flag+p.valueOf(flag, tester, "--kubeconfig=absent"))
	}
	return lines
}

// suiteFlags lists the flags that the framework gives a suite in another module.
func (p programs) suiteFlags() (lines []string) {
	for _, m := range goFlagLine.FindAllStringSubmatch(p.output("ownspec.test", "-help"), -1) {
		line := "go test " + m[1]
		if m[2] != "" {
			line += " VALUE"
		}
		lines = append(lines, line+flagDefault.FindString(m[3]))
	}
	return lines
}

// valueOf tells a flag's type, which the help does not show, by how a word is
// refused as its value. An unknown flag follows it, so the command never runs.
func (p programs) valueOf(flag, program string, args ...string) string {
	switch out := p.output(program, append(args, flag+"=word", "--no-such-flag")...); {
	case strings.Contains(out, "strconv.ParseInt"):
		return " INT"
	case strings.Contains(out, "strconv.ParseUint"):
		return " UINT"
	case strings.Contains(out, "invalid duration"):
		return " DURATION"
	case strings.Contains(out, "unknown flag: --no-such-flag"), strings.Contains(out, `invalid argument "word"`):
		return " TEXT"
	default:
		return " is refused"
	}
}
