package differential

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"testing"
)

const (
	cases = 10_000
	// minReached is how many cases must reach each branch that a test names.
	// Agreement means little if the inputs never get there.
	minReached = 20
)

var seed = flag.Uint64("seed", 1, "seed of the generated cases")

// A trial is one generated case.
type trial struct {
	*rand.Rand
	t       *testing.T
	number  int
	reached map[string]bool
}

// run checks every case, and then that enough of them reached each branch.
func run(t *testing.T, branches []string, check func(*trial)) {
	t.Helper()
	counts := map[string]int{}
	for number := range cases {
		c := &trial{Rand: rand.New(rand.NewPCG(*seed, uint64(number))), t: t, number: number, reached: map[string]bool{}}
		check(c)
		for branch := range c.reached {
			counts[branch]++
		}
	}
	for _, branch := range branches {
		t.Logf("%5d cases: %s", counts[branch], branch)
		if counts[branch] < minReached {
			t.Errorf("only %d of %d cases reached %q, want at least %d", counts[branch], cases, branch, minReached)
		}
	}
}

// reach notes that the case reached the branch, if it did.
func (c *trial) reach(branch string, did bool) {
	if did {
		c.reached[branch] = true
	}
}

// disagree ends the test with both answers and the inputs.
func (c *trial) disagree(reference, upstream any, inputs ...any) {
	c.t.Helper()
	text := func(v any) []byte {
		out, err := json.Marshal(v)
		if err != nil {
			c.t.Fatal(err)
		}
		return out
	}
	c.t.Fatalf("seed %d, case %d\nreference:  %s\nKubernetes: %s\ninputs:     %s", *seed, c.number, text(reference), text(upstream), text(inputs))
}

func (c *trial) oneIn(n int) bool { return c.IntN(n) == 0 }

func pick[T any](c *trial, values ...T) T { return values[c.IntN(len(values))] }
