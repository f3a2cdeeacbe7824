package run

import (
	"io"
	"slices"
	"testing"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/testbed"
)

func TestFailFastHearsOnceOfWhatWouldFailTheRun(t *testing.T) {
	dir, _ := storeRun(t, asRecorded)
	for strict, want := range map[bool][]string{false: nil, true: {storedID + " " + storedSpec}} {
		var heard []string
		s := Suite{
			Specs: testbed.Listings(), Dir: artifacts.Dir(dir), Log: progress.New(io.Discard), finished: map[string]report.Spec{},
			Strict: strict, OnViolation: func(spec string) { heard = append(heard, spec) },
		}
		s.collect()
		s.collect()
		if !slices.Equal(heard, want) || len(s.finished) != 1 {
			t.Errorf("with strict=%t and %d finished, it heard of %q, want %q", strict, len(s.finished), heard, want)
		}
	}
}
