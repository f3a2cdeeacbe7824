package run

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/build/coverage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/run/relevant"
)

// findRelevant notes the specs that the changed files call for, and with --only-relevant leaves out the rest.
func (j *Job) findRelevant() {
	if j.ChangedSince == "" {
		return
	}
	files := slices.Sorted(maps.Keys(j.Request.Change))
	var unmapped []string
	j.first, unmapped = relevant.Specs(files)
	if !j.OnlyRelevant {
		return
	}
	chosen := slices.DeleteFunc(slices.Clone(j.Specs), func(l testbed.Listing) bool { return !slices.Contains(j.first, l.Text()) })
	if len(unmapped) > 0 || len(chosen) == 0 {
		j.OnlyRelevant, j.notice = false, fmt.Sprintf("Running every selected spec, since the map has none for %s.\n", append(unmapped, files...)[0])
		return
	}
	j.Specs, j.ToRun, j.unselected = chosen, chosen, nil
	j.Request.Narrow(chosen)
}

// coverageOf reads the counters of the specs that have a verdict.
func (j *Job) coverageOf(kubelet *coverage.Kubelet, rep *report.Report) *report.Coverage {
	ran := map[int][]string{}
	for _, l := range j.Specs {
		counters, _ := os.ReadFile(j.Dir.Counters(l)) // A spec that needs no node has none.
		if result := rep.ResultOf(l.Guarantee.ID, l.Name()); result == guarantee.Inconclusive || result == guarantee.NotApplicable {
			continue
		}
		for block, count := range counters {
			if count > 0 && !slices.Contains(ran[block], l.Guarantee.ID) {
				ran[block] = append(ran[block], l.Guarantee.ID)
			}
		}
	}
	c := &report.Coverage{Since: j.ChangedSince, Required: j.RequireCoverage, OnlyRelevant: j.OnlyRelevant, Lines: []report.ChangedLines{}}
	for i, l := range kubelet.Lines {
		switch continues := i > 0 && kubelet.Lines[i-1].File == l.File && kubelet.Lines[i-1].Block == l.Block; {
		case l.Block < 0 && !continues:
			c.NotMeasured = append(c.NotMeasured, fmt.Sprintf("%s:%d is in no function", l.File, l.Number))
		case l.Block < 0:
		case continues:
			c.Lines[len(c.Lines)-1].To = l.Number
			c.Lines[len(c.Lines)-1].Count++
		default:
			c.Lines = append(c.Lines, report.ChangedLines{
				File: l.File, Function: kubelet.Blocks[l.Block].Function, From: l.Number, To: l.Number, Count: 1, RanUnder: append([]string{}, slices.Sorted(slices.Values(ran[l.Block]))...),
			})
		}
	}
	for _, file := range kubelet.Elsewhere {
		c.NotMeasured = append(c.NotMeasured, file+" is not in the kubelet")
	}
	return c
}
