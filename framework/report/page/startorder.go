package page

import (
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/podsort"
)

// startOrderID is the guarantee whose specs get a picture of start order against priority.
const startOrderID = "priority.start-order"

// The plotted part of the picture, within the viewBox of startorder.html.
const (
	plotLeft, plotWidth = 24.0, 256.0
	plotTop, plotHeight = 24.0, 116.0
	// mostLabelled is how many points have room for their priority.
	mostLabelled = 12
)

// startOrder is the order in which pods started again after the first fault.
type startOrder struct {
	Spec   string
	Starts []start
	// Absent are the pods that did not start.
	Absent []start
	// Early counts the starts that came before one of higher priority.
	Early int
	// Labelled is set if each point has room for its priority.
	Labelled bool
}

type start struct {
	Pod      string
	Priority int32
	// Seconds count from the beginning of the fault.
	Seconds float64
	Early   bool
	X, Y    float64

	line int
}

func newStartOrder(h *history.History) *startOrder {
	if len(h.Faults) == 0 {
		return nil
	}
	o, cut := &startOrder{Spec: h.Spec}, h.Faults[0].Begin
	for _, pod := range h.Pods {
		last, ok := pod.States.Last()
		if !ok || len(last.Spec.Containers) == 0 {
			continue
		}
		s := start{Pod: pod.Name, Priority: podsort.Priority(last.Pod)}
		again := pod.Journal.Of(last.Spec.Containers[0].Name).Did(history.Start).After(cut)
		if len(again) == 0 {
			o.Absent = append(o.Absent, s)
			continue
		}
		s.line, s.Seconds = again[0].At.Seq, again[0].At.Time.Sub(cut.Time).Seconds()
		o.Starts = append(o.Starts, s)
	}
	if len(o.Starts) == 0 {
		return nil
	}
	slices.SortFunc(o.Starts, func(a, b start) int { return a.line - b.line })
	o.Labelled = len(o.Starts) <= mostLabelled
	o.plot()
	return o
}

// plot places priorities by rank, so that one critical pod does not flatten the rest.
func (o *startOrder) plot() {
	var levels []int32
	for i, s := range slices.Backward(o.Starts) {
		if len(levels) > 0 && s.Priority < levels[len(levels)-1] {
			o.Starts[i].Early = true
			o.Early++
		}
		if at, found := slices.BinarySearch(levels, s.Priority); !found {
			levels = slices.Insert(levels, at, s.Priority)
		}
	}
	for i, s := range o.Starts {
		rank, _ := slices.BinarySearch(levels, s.Priority)
		o.Starts[i].X = plotLeft + plotWidth*(float64(i)+0.5)/float64(len(o.Starts))
		o.Starts[i].Y = plotTop + plotHeight*(1-(float64(rank)+0.5)/float64(len(levels)))
	}
}
