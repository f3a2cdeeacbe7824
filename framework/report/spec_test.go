package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
)

const (
	opening = `{"formatVersion":1,"seq":1,"header":{"guarantee":"test.holds","spec":"always","apiServer":{"version":"v1.37.2"}}}
{"seq":2,"kubelet":{"version":"v1.37.2","node":"worker","digest":"sha256:1"}}
`
	soundPod  = `{"seq":%d,"pod":{"metadata":{"name":"web","generation":1},"spec":{},"status":{"observedGeneration":1}}}` + "\n"
	brokenPod = `{"seq":%d,"pod":{"metadata":{"name":"web","generation":1},"spec":{},"status":{"observedGeneration":2}}}` + "\n"
	gap       = `{"seq":%d,"gap":{"source":"pods"}}` + "\n"
	filler    = `{"seq":%d,"priorityClass":{}}` + "\n"
	closing   = `{"seq":%d,"end":{}}` + "\n"
)

func init() {
	guarantee.Register(guarantee.Entry{Guarantee: guarantee.Guarantee{ID: "test.holds"}, Specs: []guarantee.Spec{{
		Name: "always", Judge: func(j *judge.Judge, _ *history.History) {
			j.Case("case", func(c *judge.Case) { c.Expect(true, "", judge.At{}, "") })
		},
	}}})
}

// historyOf numbers records, and puts them after the opening.
func historyOf(records ...string) io.Reader {
	content := bytes.NewBufferString(opening)
	for i, record := range records {
		fmt.Fprintf(content, record, i+3)
	}
	return content
}

func find(r *Report, id string) Entry {
	return r.Guarantees[slices.IndexFunc(r.Guarantees, func(e Entry) bool { return e.ID == id })]
}

func TestWhatComesOfAnInvariant(t *testing.T) {
	for name, test := range map[string]struct {
		records         []string
		want            guarantee.Result
		exercised, exit int
	}{
		"exercised":                {[]string{soundPod, soundPod, closing}, guarantee.Held, 2, 0},
		"never exercised":          {[]string{closing}, guarantee.NotApplicable, 0, 0},
		"broken":                   {[]string{brokenPod, closing}, guarantee.Violated, 1, 1},
		"cut short":                {[]string{soundPod}, guarantee.NotApplicable, 0, 3},
		"broken, then cut short":   {[]string{brokenPod}, guarantee.Violated, 1, 1},
		"sound up to a gap":        {[]string{soundPod, gap, closing}, guarantee.NotApplicable, 0, 3},
		"broken only after a gap":  {[]string{gap, brokenPod, closing}, guarantee.NotApplicable, 0, 3},
		"broken past what is kept": {append(slices.Repeat([]string{filler}, history.MaxRecords), brokenPod, closing), guarantee.Violated, 1, 1},
	} {
		r := New([]Spec{JudgeStream(historyOf(test.records...), "h.jsonl")})
		e := find(r, "invariant.generation")
		if e.Result != test.want || e.Exercised != test.exercised || r.ExitCode() != test.exit || (e.Reason != "") != (e.Result == guarantee.NotApplicable) {
			t.Errorf("%s: exit %d with %+v", name, r.ExitCode(), e)
		}
	}
}

func TestABrokenInvariantSaysWhere(t *testing.T) {
	r := New([]Spec{JudgeStream(historyOf(soundPod, closing), "sound.jsonl"), JudgeStream(historyOf(soundPod, brokenPod, closing), "broken.jsonl")})
	e := find(r, "invariant.generation")
	if len(e.Specs) != 1 || e.Exercised != 3 || !slices.Equal(e.Kubelets, []Kubelet{{Version: "v1.37.2", Digest: "sha256:1"}}) {
		t.Fatalf("got %+v", e)
	}
	if f := e.Specs[0].Cases[0].Findings[0]; f.Line != 4 || f.Pod != "web" {
		t.Errorf("got %+v", f)
	}
	for _, want := range []string{"violated        invariant.generation", "observedGeneration: 1 → 2", "History: out/broken.jsonl", "--focus test.holds"} {
		if summary := r.Summary("out"); !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
}

func TestAHistoryInMemoryGetsTheVerdictsOfItsFile(t *testing.T) {
	h, err := history.Read(historyOf(soundPod, brokenPod, closing))
	if err != nil {
		t.Fatal(err)
	}
	want := New([]Spec{JudgeStream(historyOf(soundPod, brokenPod, closing), "h.jsonl")})
	if diff := cmp.Diff(want, New([]Spec{Judged(h, "h.jsonl")}), cmp.AllowUnexported(Spec{}, invariantVerdict{})); diff != "" {
		t.Error(diff)
	}
}

func TestAFileWithNoHeaderGoesByItsName(t *testing.T) {
	r := New([]Spec{JudgeStream(strings.NewReader(""), HistoryPath("test.holds", "always")), JudgeStream(strings.NewReader(""), "other.jsonl")})
	if e := find(r, "test.holds"); e.Result != guarantee.Inconclusive || !strings.Contains(e.Reason, "always.jsonl: line 1: the history is cut short") {
		t.Errorf("got %+v", e)
	}
	if len(r.Problems) != 1 || !strings.HasPrefix(r.Problems[0], "other.jsonl: line 1") {
		t.Errorf("the problems are %q", r.Problems)
	}
}

// life returns the records of one real pod, from after their seq.
func life(t testing.TB) (records []string) {
	t.Helper()
	content, err := os.ReadFile("../history/testdata/format-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		_, rest, _ := strings.Cut(line, ",")
		_, body, _ := strings.Cut(rest, ",")
		if slices.ContainsFunc([]string{`"pod"`, `"event"`, `"journal"`, `"owner"`, `"mark"`}, func(kind string) bool { return strings.HasPrefix(body, kind) }) {
			records = append(records, rest)
		}
	}
	return records
}

// crowd is a history of the same life under ever new names, made as it is read.
type crowd struct {
	life         []string
	seq, records int
	pods, size   int
	pending      bytes.Buffer
}

func (c *crowd) Read(p []byte) (int, error) {
	if c.pending.Len() == 0 && c.seq <= c.records {
		c.pods++
		name := fmt.Sprintf(`"pod-%d"`, c.pods)
		for _, record := range c.life {
			c.seq++
			fmt.Fprintf(&c.pending, `{"seq":%d,%s`, c.seq, strings.ReplaceAll(record, `"exited"`, name))
		}
		if c.seq > c.records {
			fmt.Fprintf(&c.pending, closing, c.seq+1)
		}
		c.size += c.pending.Len()
	}
	return c.pending.Read(p)
}

// cpuTime is that of all threads. On an idle machine the clock shows no more,
// and on a busy one the clock says little.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkMillionRecords(b *testing.B) {
	for b.Loop() {
		in, began := &crowd{life: life(b), seq: 2, records: 1_000_000}, cpuTime(b)
		r := New([]Spec{JudgeStream(io.MultiReader(strings.NewReader(opening), in), "crowd.jsonl")})
		took := cpuTime(b) - began
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory) // Sys never falls, so it is the peak.
		b.SetBytes(int64(in.size))
		b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
		b.ReportMetric(took.Seconds(), "cpu-s")
		b.ReportMetric(float64(in.pods), "pods")
		if e := find(r, "invariant.no-unexplained-restart"); e.Exercised != in.pods || r.Count(guarantee.Violated) > 0 {
			b.Fatalf("not every pod was judged sound:\n%s", r.Summary(""))
		}
		if took > 30*time.Second || memory.Sys > 500e6 {
			b.Errorf("it took %s of CPU and %d MB for %d MB of %d pods; the limits are 30 s and 500 MB", took, memory.Sys/1e6, in.size/1e6, in.pods)
		}
	}
}

// FuzzJudgeStream takes what the parser lets through on to the invariants and the reports.
func FuzzJudgeStream(f *testing.F) {
	var seed []byte
	for i, record := range life(f) {
		seed = fmt.Appendf(seed, `{"seq":%d,%s`, i+3, record)
		f.Add(slices.Clone(seed))
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		content := append([]byte(opening), records...)
		r := New([]Spec{JudgeStream(bytes.NewReader(content), "fuzz.jsonl")})
		if _, err := history.Read(bytes.NewReader(content)); err != nil && r.ExitCode() == ExitOK {
			t.Fatalf("it passed in spite of %v:\n%s", err, r.Summary(""))
		}
	})
}
