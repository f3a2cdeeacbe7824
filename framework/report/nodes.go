package report

import (
	"fmt"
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
	if len(r.Patches) > 0 {
		caveats = append(caveats, "podproof patched the nodes: "+strings.Join(r.Patches, ", ")+".")
	}
	if len(r.Features.Unsupported) > 0 {
		caveats = append(caveats, "Optional features: "+r.Features.String()+".")
	}
	return caveats
}

func (f Features) String() string {
	list := func(features []history.Feature) string {
		if len(features) == 0 {
			return "none"
		}
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(features), "[]"), " ", ", ")
	}
	return "tested " + list(f.Supported) + "; lacking, and so not tested, " + list(f.Unsupported)
}
