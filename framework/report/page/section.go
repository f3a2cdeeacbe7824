package page

import (
	"cmp"
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
)

// section is the guarantees under one heading.
type section struct {
	Title, Note string
	Entries     []entry
}

const candidateNote = "These test podproof's own priority gates, on a kubelet that it patched. They say nothing of a stock kubelet."

// sections puts what needs attention first, and never mixes the candidate kubelet with the rest.
func sections(entries []entry) []section {
	rest := slices.Clone(entries)
	slices.SortStableFunc(rest, func(a, b entry) int { return worstFirst(a.Result, b.Result) })
	var all []section
	take := func(title, note string, match func(entry) bool) {
		matching := slices.DeleteFunc(slices.Clone(rest), func(e entry) bool { return !match(e) })
		if rest = slices.DeleteFunc(rest, match); len(matching) > 0 {
			all = append(all, section{title, note, matching})
		}
	}
	take("What failed", "", func(e entry) bool { return e.failed && e.kind != candidate })
	take("What failed on the candidate kubelet", candidateNote, func(e entry) bool { return e.failed })
	take("What could not be exercised", "", func(e entry) bool { return e.Result == guarantee.Inconclusive && e.kind != candidate })
	take("Known upstream bugs", "", func(e entry) bool { return e.Result == guarantee.KnownBug && e.kind != candidate })
	take(string(stock), "", func(e entry) bool { return e.kind == stock })
	take(string(invariant), "Judged on every history, whichever spec made it. Each lists only the histories in which it broke.", func(e entry) bool { return e.kind == invariant })
	take(string(candidate), candidateNote, func(entry) bool { return true })
	// The list at the top leads to the others.
	if len(all) > 0 && all[0].Entries[0].failed {
		all[0].Entries[0].Open = true
	}
	return all
}

func worstFirst(a, b guarantee.Result) int {
	return cmp.Compare(slices.Index(guarantee.Results(), a), slices.Index(guarantee.Results(), b))
}
