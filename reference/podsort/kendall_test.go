package podsort_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/podproof/podproof/reference/podsort"
)

func TestKendallTau(t *testing.T) {
	for _, tc := range []struct {
		name string
		x, y []float64
		tau  float64
		ok   bool
	}{
		{"same order", []float64{1, 2, 3}, []float64{10, 20, 90}, 1, true},
		{"opposite order", []float64{1, 2, 3}, []float64{3, 2, 1}, -1, true},
		{"one pair of six swapped", []float64{1, 2, 3, 4}, []float64{1, 3, 2, 4}, 4.0 / 6, true},
		{"ties on one side", []float64{1, 1, 2, 2}, []float64{1, 2, 3, 4}, 4 / math.Sqrt(4*6), true},
		{"the same ties on both sides", []float64{1, 1, 2}, []float64{5, 5, 6}, 1, true},
		{"unrelated", []float64{1, 1, 2, 2}, []float64{1, 2, 1, 2}, 0, true},
		{"infinities", []float64{math.Inf(-1), math.Inf(1), math.Inf(1)}, []float64{1, 2, 2}, 1, true},
		{"empty", nil, nil, 0, false},
		{"one item", []float64{1}, []float64{1}, 0, false},
		{"constant x", []float64{7, 7}, []float64{1, 2}, 0, false},
		{"constant y", []float64{1, 2}, []float64{7, 7}, 0, false},
		{"lengths differ", []float64{1, 2}, []float64{1, 2, 3}, 0, false},
		{"NaN", []float64{1, 2}, []float64{1, math.NaN()}, 0, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tau, ok := podsort.KendallTau(tc.x, tc.y); ok != tc.ok || !(math.Abs(tau-tc.tau) < 1e-12) {
				t.Errorf("got %v, %t; want %v, %t", tau, ok, tc.tau, tc.ok)
			}
		})
	}
}

func TestKendallTauIsBoundedSymmetricAndOdd(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		var x, y, minusY []float64
		for range 2 + r.IntN(10) {
			v := float64(r.IntN(5))
			x, y, minusY = append(x, float64(r.IntN(5))), append(y, v), append(minusY, -v)
		}
		tau, _ := podsort.KendallTau(x, y)
		swapped, _ := podsort.KendallTau(y, x)
		negated, _ := podsort.KendallTau(x, minusY)
		if math.Abs(tau) > 1 || swapped != tau || negated != -tau {
			t.Fatalf("x %v, y %v: tau %v, swapped %v, negated %v", x, y, tau, swapped, negated)
		}
	}
}
