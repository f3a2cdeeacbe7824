package podsort

import (
	"cmp"
	"math"
	"slices"
)

// KendallTau returns Kendall's rank correlation of the paired samples x and y:
// 1 if they rank their items alike, -1 if in opposite order, and near 0 if one
// says nothing about the other. It is the tau-b variant, which corrects for
// ties, and takes time quadratic in the number of items.
//
// ok is false if the correlation is undefined: the lengths differ, a value is
// NaN, or either sample has fewer than two distinct values.
func KendallTau(x, y []float64) (tau float64, ok bool) {
	if len(x) != len(y) || slices.ContainsFunc(x, math.IsNaN) || slices.ContainsFunc(y, math.IsNaN) {
		return 0, false
	}
	var agreement, untiedX, untiedY float64
	for i := range x {
		for j := range i {
			dx, dy := float64(cmp.Compare(x[i], x[j])), float64(cmp.Compare(y[i], y[j]))
			agreement += dx * dy
			untiedX += dx * dx
			untiedY += dy * dy
		}
	}
	if untiedX == 0 || untiedY == 0 {
		return 0, false
	}
	return agreement / math.Sqrt(untiedX*untiedY), true
}
