package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	sampleFile = "testdata/format-1.jsonl"
	header     = `{"formatVersion":1,"seq":1,"header":{"guarantee":"a.b","spec":"c"}}` + "\n"
	end        = `{"seq":2,"end":{}}` + "\n"
)

func sample(t testing.TB) []byte {
	t.Helper()
	content, err := os.ReadFile(sampleFile)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Never regenerate the sample: it stands for the files that users have kept.
func TestFormat1StillOpensWhole(t *testing.T) {
	h, err := ReadFile(sampleFile)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	for r := range h.Records() {
		if err := json.NewEncoder(&again).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(sample(t)), again.String()); diff != "" {
		t.Errorf("reading lost or changed something:\n%s", diff)
	}
	for kind, count := range map[string]int{
		"pod": len(h.Pod("exited").States), "journal": len(h.Journal), "node": len(h.Nodes), "event": len(h.Events), "owner": len(h.Owners),
		"priorityClass": len(h.Classes), "kubelet": len(h.Kubelets), "fault": len(h.Faults), "mark": len(h.Marks), "gap": len(h.Gaps),
	} {
		if count == 0 {
			t.Errorf("no %s record was filed", kind)
		}
	}
}

var unreadable = []struct {
	name, content string
	want          error
	line          int
}{
	{"empty", "", ErrCutShort, 1},
	{"no end", header, ErrCutShort, 2},
	{"half a record", header + `{"seq":2,"en`, ErrCutShort, 2},
	{"lists nested without end", header + `{"seq":2,"x":` + strings.Repeat("[", 20_000) + "\n", ErrDamaged, 2},
	{"lists nested too deep", header + `{"seq":2,"end":{},"x":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "}\n", ErrDamaged, 2},
	{"half a header", header[:30], ErrCutShort, 1},
	{"newer", `{"formatVersion":3,"seq":"one"}` + "\n", ErrNewerFormat, 1},
	{"newer, with other times", `{"formatVersion":3,"time":1,"header":[]}` + "\n", ErrNewerFormat, 1},
	{"no version", `{"seq":1,"header":{}}` + "\n" + end, ErrDamaged, 1},
	{"not JSON", "hello", ErrDamaged, 1},
	{"a broken line", header + "{oops\n" + end, ErrDamaged, 2},
	{"a blank line", header + "\n" + end, ErrDamaged, 2},
	{"two records on a line", header + `{"seq":2,"mark":{}}{"seq":3,"end":{}}` + "\n", ErrDamaged, 2},
	{"zeroes after a record", header + "{\"seq\":2,\"end\":{}}\x00\x00junk\n", ErrDamaged, 2},
	{"a missing line", header + `{"seq":3,"end":{}}` + "\n", ErrDamaged, 2},
	{"a second header", header + `{"seq":2,"header":{}}` + "\n", ErrDamaged, 2},
	{"an unknown kind", header + `{"seq":2,"volume":{}}` + "\n", ErrDamaged, 2},
	{"two kinds", header + `{"seq":2,"mark":{},"end":{}}` + "\n", ErrDamaged, 2},
	{"a wrong type", header + `{"seq":2,"journal":{"run":"one"}}` + "\n", ErrDamaged, 2},
	{"a wrong time", header + `{"seq":2,"pod":{"metadata":{"name":"a"},"spec":{},"status":{"startTime":"noon"}}}` + "\n", ErrDamaged, 2},
	{"a pod with no spec", header + `{"seq":2,"pod":{"metadata":{"name":"a"}}}` + "\n", ErrDamaged, 2},
	{"a pod with no name", header + `{"seq":2,"pod":{"spec":{}}}` + "\n", ErrDamaged, 2},
	{"a fault that never began", header + `{"seq":2,"fault":{"ended":true}}` + "\n", ErrDamaged, 2},
	{"a record after the end", header + end + `{"seq":3,"mark":{}}` + "\n", ErrDamaged, 3},
	{"half a record after the end", header + end + `{"seq`, ErrDamaged, 3},
}

// Never regenerate this one either.
func TestFormat2StillOpensWhole(t *testing.T) {
	const file = "testdata/format-2.jsonl"
	content, err := os.ReadFile(file)
	h, readErr := ReadFile(file)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	for r := range h.Records() {
		if err := json.NewEncoder(&again).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(content), again.String()); diff != "" {
		t.Errorf("reading lost or changed something:\n%s", diff)
	}
	for _, news := range []string{`"runtime":{`, `"probes":{`, `"request":{`, `"maxBackOffSeconds"`, `"post-start"`, `"volume"`} {
		if !bytes.Contains(content, []byte(news)) {
			t.Errorf("the sample has no %s", news)
		}
	}
}

func TestAnUnreadableFileIsNamedWithItsLine(t *testing.T) {
	for _, test := range unreadable {
		_, err := Read(strings.NewReader(test.content))
		if !errors.Is(err, test.want) || !strings.HasPrefix(err.Error(), fmt.Sprintf("line %d: ", test.line)) {
			t.Errorf("%s: got %v, want %v at line %d", test.name, err, test.want, test.line)
		}
	}
}

func TestAnUnknownFieldIsIgnored(t *testing.T) {
	h, err := Read(strings.NewReader(header + `{"seq":2,"end":{"added":[1],"aborted":"why"}}`))
	if err != nil || h.End.Aborted != "why" {
		t.Errorf("got %+v, %v", h.End, err)
	}
}

func TestEveryCutIsCutShort(t *testing.T) {
	content := sample(t)
	for cut := 0; cut < len(content)-1; cut += 211 {
		if _, err := Read(bytes.NewReader(content[:cut])); !errors.Is(err, ErrCutShort) {
			t.Fatalf("after %d bytes: %v", cut, err)
		}
	}
}

func TestAFailedReadIsNotBlamedOnTheFile(t *testing.T) {
	failure := errors.New("input/output error")
	if _, err := Read(io.MultiReader(strings.NewReader(header+`{"seq`), iotest.ErrReader(failure))); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

// endless is a line that never ends.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	copy(p, bytes.Repeat([]byte("x"), len(p)))
	e.read += len(p)
	return len(p), nil
}

func TestALongLineIsRefusedAtTheLimit(t *testing.T) {
	line := &endless{}
	_, err := Read(io.MultiReader(strings.NewReader(header), line))
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "line 2: ") || !strings.Contains(err.Error(), "4 MiB") {
		t.Errorf("got %v", err)
	}
	if line.read > MaxLineSize {
		t.Errorf("it read %d bytes of the line", line.read)
	}
}

func TestStreamVisitsMoreThanItKeeps(t *testing.T) {
	content := bytes.NewBufferString(header)
	for seq := 2; seq <= MaxRecords; seq++ {
		fmt.Fprintf(content, `{"seq":%d,"gap":{}}`+"\n", seq)
	}
	fmt.Fprintf(content, `{"seq":%d,"end":{}}`+"\n", MaxRecords+1)
	visited := 0
	h, err := Stream(content, func(Record) { visited++ })
	if !errors.Is(err, ErrTooLarge) || visited != MaxRecords+1 || len(h.Gaps) > 0 || h.Guarantee != "a.b" {
		t.Errorf("visited %d and kept %d: %v", visited, len(h.Gaps), err)
	}
}

func TestWriterLeavesOutASpecThatHasNotChanged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.jsonl")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	w, err := NewWriter(file, Header{Guarantee: "a.b"})
	nodes := []string{"", "", "worker", "worker"}
	for _, node := range nodes {
		err = errors.Join(err, w.Write(Record{Pod: &PodVersion{Metadata: metav1.ObjectMeta{Name: "web"}, Spec: &v1.PodSpec{NodeName: node}}}))
	}
	if Ended(path) {
		t.Error("it has ended before its end record")
	}
	if err := errors.Join(err, w.Write(Record{End: &End{}}), file.Close()); err != nil || !Ended(path) {
		t.Fatalf("it has not ended: %v", err)
	}
	h, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range h.Pod("web").States {
		got = append(got, s.Spec.NodeName)
	}
	specs := filter(slices.Collect(h.Records()), func(r Record) bool { return r.Pod != nil && r.Pod.Spec != nil })
	if !slices.Equal(got, nodes) || len(specs) != 2 {
		t.Errorf("read the nodes %q from %d specs", got, len(specs))
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(header + end))
	for _, test := range unreadable {
		f.Add([]byte(test.content))
	}
	for line := range bytes.Lines(sample(f)) {
		_, rest, _ := bytes.Cut(line, []byte(`,"time"`))
		f.Add(fmt.Appendf(nil, `%s{"seq":2,"time"%s{"seq":3,"end":{}}`, header, rest))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		h, err := Read(bytes.NewReader(content))
		if err != nil {
			named := errors.Is(err, ErrCutShort) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerFormat) || errors.Is(err, ErrTooLarge)
			if !named || !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("the error has no kind or no line: %v", err)
			}
			return
		}
		lines := slices.Collect(bytes.Lines(content))
		if h.End == nil || h.Last.Seq != len(lines) {
			t.Fatalf("it accepted %d lines as %d records, with the end %v", len(lines), h.Last.Seq, h.End)
		}
		for i, line := range lines {
			if !json.Valid(line) {
				t.Fatalf("it accepted line %d, which is not JSON", i+1)
			}
		}
		for _, pod := range h.Pods {
			h.Timeline(pod.Name)
		}
	})
}
