package run

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// usualTime stands for the time of a spec that does not say how long it takes.
const usualTime = 12 * time.Second

func (j *Job) takeShard() error {
	if j.Shard == "" {
		return nil
	}
	before, after, _ := strings.Cut(j.Shard, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	switch {
	case indexErr != nil || countErr != nil || index < 1 || index > count:
		return fmt.Errorf("--shard: %q is not I/N with I from 1 to N", j.Shard)
	case count > len(j.Specs):
		return fmt.Errorf("--shard: %d shards are more than the %s selected", count, english.Plural(len(j.Specs), "spec", ""))
	}
	digest := sha256.Sum256([]byte(strings.Join(textsOf(j.Specs), "\n")))
	j.shard = &report.Shard{Index: index, Count: count, Selection: fmt.Sprintf("%.8x", digest)}
	j.Specs = split(j.Specs, count)[index-1]
	j.ToRun = j.Specs
	return nil
}

func textsOf(specs []testbed.Listing) (texts []string) {
	for _, l := range specs {
		texts = append(texts, l.Text())
	}
	slices.Sort(texts)
	return texts
}

// split deals the specs out, longest first, each to the shard with the least to do.
func split(specs []testbed.Listing, count int) [][]testbed.Listing {
	cost := func(l testbed.Listing) time.Duration { return cmp.Or(l.Takes, usualTime) }
	shards, loads := make([][]testbed.Listing, count), make([]time.Duration, count)
	for _, l := range slices.SortedFunc(slices.Values(specs), func(a, b testbed.Listing) int {
		return cmp.Or(cmp.Compare(cost(b), cost(a)), strings.Compare(a.Text(), b.Text()))
	}) {
		i := slices.Index(loads, slices.Min(loads))
		shards[i], loads[i] = append(shards[i], l), loads[i]+cost(l)
	}
	return shards
}
