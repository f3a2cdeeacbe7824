// Package fault declares each fault once, in table.go. Specs, scenarios, the
// explorer, the model, --fault, --allow and the docs all read that table. It needs no cluster.
package fault

import (
	"embed"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Fault is one way of disrupting a node.
type Fault struct {
	// Name is the word for it in --fault, in scenarios and in histories.
	Name string
	// Does says what happens to the node, and Proof what shows that it did. Each is a sentence or two.
	Does, Proof string
	// Script is a file in scripts/ that defines the shell functions inject and undo.
	// They fail unless they can prove that it happened. undo also runs if inject fails half-way.
	Script string
	// Uses names, with spaces between them, other files in scripts/ whose functions it calls.
	Uses string
	// Effect tells the model what may happen to pods because of it.
	Effect lifecycle.Effect
	// Consent is what a user of an existing cluster must agree to.
	Consent Consent
	// Simulated is set when it only imitates what it is named after.
	Simulated bool
	// Outage is set when it is meant to make the node unready.
	Outage bool
	// Weight is how often the explorer picks it, against the weights of the others.
	Weight int
	// Needs, if set, says what else a scenario must have for it.
	Needs string
	// SpecsOnly, if set, says why a scenario cannot have it.
	SpecsOnly string
}

// Consent is a word of --allow, and the harm that it agrees to.
type Consent struct{ Word, Harm string }

var (
	table []Fault
	//go:embed scripts
	scripts embed.FS
)

func declare(f Fault) Fault {
	table = append(table, f)
	return f
}

// All returns every fault.
func All() []Fault { return slices.Clone(table) }

// InScenarios returns the faults that `podproof try` and `podproof explore` can inject.
func InScenarios() []Fault {
	return slices.DeleteFunc(All(), func(f Fault) bool { return f.SpecsOnly != "" })
}

// Find returns the fault of that name. Any other has lifecycle.UnknownEffect.
func Find(name string) (Fault, bool) {
	if i := slices.IndexFunc(table, func(f Fault) bool { return f.Name == name }); i >= 0 {
		return table[i], true
	}
	return Fault{}, false
}

// Source returns the text of its script.
func (f Fault) Source() (source string) {
	for _, name := range append(strings.Fields(f.Uses), f.Script) {
		content, err := scripts.ReadFile("scripts/" + name)
		if err != nil {
			panic("fault " + f.Name + ": " + err.Error())
		}
		source += string(content)
	}
	return source
}

// CrashPoint names one call of a kubelet to its runtime.
type CrashPoint = protocol.CrashPoint

//go:embed scripts/prelude.sh
var prelude string

// Loops defines the shell function detach_loops.
//
//go:embed scripts/loops.sh
var Loops string

// Thaw defines the shell function thaw_pods.
//
//go:embed scripts/thaw.sh
var Thaw string

// Prelude has the shell functions that every script may use.
var Prelude = prelude + Loops + Thaw
