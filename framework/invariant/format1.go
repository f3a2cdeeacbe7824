package invariant

import (
	"strconv"
	"strings"

	"github.com/podproof/podproof/framework/history"
)

// formatOne reads the marks in which `podproof try` kept what later formats have records for.
type formatOne struct {
	header history.Header
	// last is the mark before, which the reading followed.
	last history.Moment
}

func (f *formatOne) tried() bool { return f.header.Guarantee == "try.workload" }

// upgrade returns the record that a mark stands for, if any. f may be nil.
func (f *formatOne) upgrade(r history.Record) (upgraded history.Record, has bool) {
	if f == nil || len(f.header.Nodes) == 0 {
		return upgraded, false
	}
	asked, node := f.last, f.header.Nodes[0]
	f.last, upgraded.Moment = r.Moment, r.Moment
	running, readable := r.Mark.Facts["running"]
	switch tried := f.tried(); {
	case r.Mark.Name == "probed" && (tried || len(r.Mark.Facts) > 0):
		counts := map[string]int{}
		for name, count := range r.Mark.Facts {
			counts[name], _ = strconv.Atoi(count) // What is no number is no count.
		}
		upgraded.Probes = &history.Probes{Node: node, Asked: asked, Counts: history.ParseProbeCounts(counts)}
	case r.Mark.Name == "runtime" && tried && readable:
		upgraded.Runtime = &history.Runtime{Node: node, Asked: asked}
		for id := range strings.FieldsSeq(running) {
			upgraded.Runtime.Containers = append(upgraded.Runtime.Containers, history.RuntimeContainer{ID: id, Running: true})
		}
	default:
		return upgraded, false
	}
	return upgraded, true
}
