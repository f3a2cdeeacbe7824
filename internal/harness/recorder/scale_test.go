package recorder_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/internal/harness/recorder"
	_ "github.com/podproof/podproof/suites/scale"
)

// multiplied returns the real history of the profile scale with 11 pods, with each resident pod many times.
func multiplied(b *testing.B, times int) (header history.Header, records []history.Record, names []string) {
	h, err := history.ReadFile("testdata/11-pods.jsonl.gz")
	if err != nil {
		b.Fatal(err)
	}
	for r := range h.Records() {
		if r.Header != nil || r.End != nil {
			continue
		}
		for i := range times {
			copied, name := renamed(h, r, i)
			if strings.HasPrefix(name, "pod-") {
				records = append(records, copied)
			} else if i == 0 {
				records = append(records, r)
			}
		}
	}
	for i := range 10 * times {
		names = append(names, fmt.Sprintf("pod-%d.%d", i/times, i%times))
	}
	return h.Header, records, names
}

func renamed(h *history.History, r history.Record, i int) (_ history.Record, name string) {
	rename := func(field *string) {
		*field = fmt.Sprintf("%s.%d", *field, i)
		name = *field
	}
	switch {
	case r.Pod != nil:
		s, _ := h.Pod(r.Pod.Metadata.Name).States.At(r.Moment)
		r.Pod = new(*r.Pod)
		rename(&r.Pod.Metadata.Name)
		r.Pod.Metadata.UID, r.Pod.Spec = types.UID(name), &s.Spec
	case r.Journal != nil:
		r.Journal = new(*r.Journal)
		rename(&r.Journal.Pod)
	case r.Event != nil:
		r.Event = new(*r.Event)
		rename(&r.Event.Name)
	}
	return r, name
}

// record tests a spec's condition after every record, as a wait does at worst.
func record(b *testing.B, header history.Header, records []history.Record, names []string) []byte {
	var out bytes.Buffer
	rec, err := recorder.New(&out, header)
	if err != nil {
		b.Fatal(err)
	}
	var restarted []until.Condition
	for _, name := range names {
		restarted = append(restarted, until.Running(name, "main", 1))
	}
	all, met := until.All(restarted...), false
	for _, r := range records {
		rec.Record(r)
		rec.View(func(h *history.History) { met = met || all.Met(h) })
	}
	if _, err := rec.Close(history.End{}); err != nil || !met {
		b.Fatalf("the wait ended: %t; %v", met, err)
	}
	return out.Bytes()
}

func BenchmarkScale(b *testing.B) {
	for _, times := range []int{1, 11, 110} {
		header, records, names := multiplied(b, times)
		b.Run(fmt.Sprintf("recorder/%d-pods", len(names)), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				record(b, header, records, names)
			}
		})
		content := record(b, header, records, names)
		b.Run(fmt.Sprintf("judge/%d-pods", len(names)), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if spec := report.JudgeStream(bytes.NewReader(content), ""); spec.Result != guarantee.Held {
					b.Fatalf("it is %s: %s", spec.Result, report.Explain(spec.Verdict))
				}
			}
		})
	}
}
