package history

import (
	"iter"
	"slices"
)

// History is the records of one spec, sorted by what they are about.
type History struct {
	Header
	// Format is the version of the format that it was written in.
	Format int
	// First and Last are the moments of the first and the latest record.
	First, Last Moment
	// Pods are in the order they appeared.
	Pods     []*Pod
	Journal  Journal
	Calls    []Call
	Nodes    []Node
	Events   []Event
	Owners   []Owner
	Classes  []Class
	Kubelets []Kubelet
	Faults   []Fault
	Marks    []Mark
	Gaps     []Gap
	// End is nil until the history is closed.
	End *End

	byName  map[string]*Pod
	records []Record
	grammar grammar
}

// Fault is a fault from its beginning to its end. End is zero while it lasts.
type Fault struct {
	FaultStep
	Begin, End Moment
}

// Add appends a record, unless it cannot come next.
func (h *History) Add(r Record) error {
	if err := h.grammar.admit(r); err != nil {
		return err
	}
	h.records, h.Last = append(h.records, r), r.Moment
	switch {
	case r.Header != nil:
		h.Header, h.Format, h.First = *r.Header, r.FormatVersion, r.Moment
	case r.Pod != nil:
		h.addPod(r.Moment, r.Pod)
	case r.Journal != nil:
		r.Journal.At = r.Moment
		h.Journal = append(h.Journal, *r.Journal)
		pod := h.ensurePod(r.Journal.Pod)
		pod.Journal = append(pod.Journal, *r.Journal)
	case r.Call != nil:
		r.Call.At = r.Moment
		h.Calls = append(h.Calls, *r.Call)
	case r.Node != nil:
		r.Node.At = r.Moment
		h.Nodes = append(h.Nodes, *r.Node)
	case r.Event != nil:
		r.Event.At = r.Moment
		h.Events = append(h.Events, *r.Event)
	case r.Owner != nil:
		r.Owner.At = r.Moment
		h.Owners = append(h.Owners, *r.Owner)
	case r.Class != nil:
		h.Classes = append(h.Classes, *r.Class)
	case r.Kubelet != nil:
		r.Kubelet.At = r.Moment
		h.Kubelets = append(h.Kubelets, *r.Kubelet)
	case r.Fault != nil:
		h.addFault(r.Moment, *r.Fault)
	case r.Mark != nil:
		r.Mark.At = r.Moment
		h.Marks = append(h.Marks, *r.Mark)
	case r.Gap != nil:
		h.Gaps = append(h.Gaps, *r.Gap)
	case r.End != nil:
		h.End = r.End
	}
	return nil
}

// Records returns the records in order, as Stream would deliver them.
func (h *History) Records() iter.Seq[Record] {
	return slices.Values(h.records)
}

// Record returns the record on a line.
func (h *History) Record(line int) (Record, bool) {
	if line < 1 || line > len(h.records) {
		return Record{}, false
	}
	return h.records[line-1], true
}

func (h *History) addFault(at Moment, step FaultStep) {
	if !step.Ended {
		h.Faults = append(h.Faults, Fault{FaultStep: step, Begin: at})
		return
	}
	for i := len(h.Faults) - 1; i >= 0; i-- {
		if f := &h.Faults[i]; !f.Ended && f.Name == step.Name && f.Node == step.Node {
			f.FaultStep, f.End = step, at
			return
		}
	}
}

// Mark returns the first mark of that name.
func (h *History) Mark(name string) (Mark, bool) {
	i := slices.IndexFunc(h.Marks, func(m Mark) bool { return m.Name == name })
	if i < 0 {
		return Mark{}, false
	}
	return h.Marks[i], true
}

// NodeAt returns a node as it last was at or before a moment.
func (h *History) NodeAt(name string, at Moment) (Node, bool) {
	return last(h.Nodes, func(n Node) bool { return n.Name == name && !at.Before(n.At) })
}

// KubeletAt returns the kubelet that a node ran at a moment.
func (h *History) KubeletAt(node string, at Moment) (Kubelet, bool) {
	return last(h.Kubelets, func(k Kubelet) bool { return k.Node == node && !at.Before(k.At) })
}

func last[T any](items []T, match func(T) bool) (found T, ok bool) {
	for _, item := range slices.Backward(items) {
		if match(item) {
			return item, true
		}
	}
	return found, false
}

func filter[S ~[]T, T any](items S, keep func(T) bool) S {
	var kept S
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
