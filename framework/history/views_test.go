package history

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAtLeastIgnoresASuffix(t *testing.T) {
	for version, want := range map[string]bool{
		"v1.34.0": true, "v1.34.0-alpha.1": true, "v1.38.0-alpha.1.17+abcdef": true, "v1.33.9-vendor": false, "v1.4.0": false, "": false, "unknown": false,
	} {
		if got := (Component{Version: version}).AtLeast("1.34"); got != want {
			t.Errorf("%q: got %t", version, got)
		}
	}
}

func TestParseEntry(t *testing.T) {
	got, err := ParseEntry("worker", "12.5 web main 2 exit 143")
	if want := (Entry{Node: "worker", Uptime: 12.5, Pod: "web", Container: "main", Run: 2, Deed: Exit, Detail: "143"}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, line := range []string{"", "12.5 web main 2", "soon web main 2 start", "12.5 web main two start", "12.5 web main 2 exit 1 2"} {
		if _, err := ParseEntry("worker", line); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestViewsSplitAtAFault(t *testing.T) {
	h, err := ReadFile(sampleFile)
	if err != nil {
		t.Fatal(err)
	}
	pod, fault := h.Pod("exited"), h.Faults[0]
	if !fault.Begin.Before(fault.End) || len(fault.Proof) == 0 {
		t.Errorf("the fault's two records were not joined: %+v", fault)
	}
	before, _ := pod.States.At(fault.Begin)
	final, _ := pod.States.Last()
	if was, now := before.Container("main").RestartCount, final.Container("main").RestartCount; was != 0 || now != 1 {
		t.Errorf("the restart count went from %d to %d", was, now)
	}
	if from := pod.States.From(fault.Begin); from[0].At != before.At || len(from) != len(pod.States.After(fault.Begin))+1 {
		t.Errorf("From begins at line %d, and has %d states", from[0].At.Seq, len(from))
	}
	if first, second := pod.Journal.Before(fault.Begin).Starts("main"), pod.Journal.After(fault.End).Starts("main"); first != 1 || second != 1 {
		t.Errorf("it started %d times before the fault and %d after", first, second)
	}
	lines := h.Timeline("exited")
	told := slices.ContainsFunc(lines, func(l Line) bool { return strings.Contains(l.Text, "main restarts: 0 → 1") })
	if !told || !slices.IsSortedFunc(lines, func(a, b Line) int { return a.At.Seq - b.At.Seq }) {
		t.Errorf("the timeline is %v", lines)
	}
}

func TestTheTimelineShowsAnAddressOnlyWhenItChanges(t *testing.T) {
	h := &History{}
	records := []Record{{Header: &Header{}}}
	for _, ip := range []string{"10.0.0.1", "10.0.0.2"} {
		records = append(records, Record{Pod: &PodVersion{Metadata: metav1.ObjectMeta{Name: "web"}, Spec: &v1.PodSpec{}, Status: v1.PodStatus{PodIP: ip}}})
	}
	for i, r := range records {
		r.Seq = i + 1
		if err := h.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	if lines := h.Timeline("web"); len(lines) != 1 || lines[0].Text != "podIP: 10.0.0.1 → 10.0.0.2" {
		t.Errorf("got %+v", lines)
	}
}
