package sample

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/internal/build/coverage"
)

// Reach is which blocks each spec ran, with no mutation on.
type Reach struct {
	Blocks []coverage.Block
	// Counters and Seconds are by a spec's text.
	Counters map[string][]byte
	Seconds  map[string]float64

	// specs has those that ran each block.
	specs [][]string
}

func (r *Reach) index() {
	r.specs = make([][]string, len(r.Blocks))
	for _, spec := range slices.Sorted(maps.Keys(r.Counters)) {
		for block, count := range r.Counters[spec] {
			if count > 0 && block < len(r.specs) {
				r.specs[block] = append(r.specs[block], spec)
			}
		}
	}
}

func (r *Reach) blocksWhere(match func(coverage.Block) bool) (found []int) {
	for i, b := range r.Blocks {
		if match(b) && len(r.specs[i]) > 0 {
			found = append(found, i)
		}
	}
	return found
}

// weight is how much a spec does in some blocks. A block counts for less, the more specs run it.
func (r *Reach) weight(spec string, blocks []int) (sum float64) {
	for _, block := range blocks {
		if r.Counters[spec][block] > 0 {
			sum += 1 / float64(len(r.specs[block]))
		}
	}
	return sum
}

// best orders specs by their weight in each list of blocks in turn, and then the quickest first.
func (r *Reach) best(specs []string, lists ...[]int) []string {
	return slices.SortedStableFunc(slices.Values(specs), func(a, b string) (order int) {
		for _, blocks := range lists {
			order = cmp.Or(order, cmp.Compare(r.weight(b, blocks), r.weight(a, blocks)))
		}
		return cmp.Or(order, cmp.Compare(r.Seconds[a], r.Seconds[b]))
	})
}

// specsFor returns specs that run a mutation's block: in turn the one that does most in what it calls, in its function, in its package,
// and in its file. A guarantee gets a second spec only once each has had one.
func (r *Reach) specsFor(m Mutation, most int) (chosen []string) {
	called := r.blocksWhere(func(b coverage.Block) bool {
		return partOf(b.File) != "" && slices.Contains(m.calls, b.Function[strings.LastIndex(b.Function, ".")+1:])
	})
	function := r.blocksWhere(func(b coverage.Block) bool { return b.File == m.file && b.Function == m.Function })
	file := r.blocksWhere(func(b coverage.Block) bool { return b.File == m.file })
	part := r.blocksWhere(func(b coverage.Block) bool { return partOf(b.File) == m.Package })
	specs := r.specs[m.block]
	orders := [][]string{r.best(specs, called, function, part), r.best(specs, function, part), r.best(specs, part), r.best(specs, file, part)}
	for turn := range min(most, len(specs)) {
		left := slices.DeleteFunc(slices.Clone(orders[turn%len(orders)]), func(spec string) bool { return slices.Contains(chosen, spec) })
		fresh := slices.IndexFunc(left, func(spec string) bool {
			return !slices.ContainsFunc(chosen, func(other string) bool { return guaranteeOf(other) == guaranteeOf(spec) })
		})
		chosen = append(chosen, left[max(fresh, 0)])
	}
	return chosen
}

func guaranteeOf(spec string) string {
	id, _, _ := strings.Cut(spec, " ")
	return id
}

// The bounds of a file's specs in the map. A block is rare if no more specs than that run it.
const leastSpecs, rare = 2, 2

// Map gives each file specs that between them run all of it that any spec does, and every spec that runs a rare block of it.
func (r *Reach) Map() map[string][]string {
	byFile, all := map[string][]int{}, map[string][]string{}
	for _, block := range r.blocksWhere(func(coverage.Block) bool { return true }) {
		byFile[r.Blocks[block].File] = append(byFile[r.Blocks[block].File], block)
	}
	for file, blocks := range byFile {
		chosen := sets.New[string]()
		for _, block := range slices.SortedStableFunc(slices.Values(blocks), func(a, b int) int { return len(r.specs[a]) - len(r.specs[b]) }) {
			if specs := r.specs[block]; len(specs) <= rare {
				chosen.Insert(specs...)
			} else if !chosen.HasAny(specs...) || chosen.Len() < leastSpecs {
				chosen.Insert(r.best(sets.List(sets.New(specs...).Difference(chosen)), blocks)[0])
			}
		}
		all[file] = sets.List(chosen)
	}
	return all
}

// statements counts those of a part, or of all parts, and those of them that ran.
func (r *Reach) statements(part string) (ran, all int) {
	for i, b := range r.Blocks {
		if in := partOf(b.File); in != "" && (part == "" || in == part) {
			if all += b.Statements; len(r.specs[i]) > 0 {
				ran += b.Statements
			}
		}
	}
	return ran, all
}
