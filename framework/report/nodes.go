package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/history"
)

// Features says which optional features the nodes were found to have. One that no spec looked for is in neither list.
type Features struct {
	// Supported were tested, and the verdict covers them.
	Supported []history.Feature `json:"supported,omitempty"`
	// Unsupported are lacking on some node, where their cases did not apply.
	Unsupported []history.Feature `json:"unsupported,omitempty"`
}

// describeNodes gathers what the specs found of their nodes.
func (r *Report) describeNodes(specs []Spec) {
	lacking := map[history.Feature]bool{}
	for _, spec := range specs {
		r.Runtimes = appendNew(r.Runtimes, spec.runtimes...)
		r.Patches = appendNew(r.Patches, spec.patches...)
		for feature, lacks := range spec.lacking {
			lacking[feature] = lacking[feature] || lacks
		}
	}
	slices.Sort(r.Patches)
	for _, feature := range slices.Sorted(maps.Keys(lacking)) {
		if lacking[feature] {
			r.Features.Unsupported = append(r.Features.Unsupported, feature)
		} else {
			r.Features.Supported = append(r.Features.Supported, feature)
		}
	}
}

func (r *Report) nodeCaveats() (caveats []string) {
	if len(r.Runtimes) > 0 {
		caveats = append(caveats, "The nodes ran "+strings.Join(r.Runtimes, ", and ")+".")
	}
	if len(r.Patches) > 0 {
		caveats = append(caveats, "podproof patched the nodes: "+strings.Join(r.Patches, ", ")+".")
	}
	if len(r.Features.Supported)+len(r.Features.Unsupported) > 0 {
		caveats = append(caveats, "Optional features: "+r.Features.String()+".")
	}
	return caveats
}

func (f Features) String() string {
	text := "tested " + cmp.Or(history.ListFeatures(f.Supported), "none")
	if len(f.Unsupported) > 0 {
		text += "; lacking, and so not tested, " + history.ListFeatures(f.Unsupported)
	}
	return text
}
