package page

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

// historyBuilder makes up a history, with one record every 100 ms.
type historyBuilder struct {
	records []history.Record
}

func newHistory(id, spec string) *historyBuilder {
	s := &historyBuilder{}
	s.add(history.Record{FormatVersion: history.FormatVersion, Header: &history.Header{Guarantee: id, Spec: spec}})
	return s
}

// add returns the record's line.
func (s *historyBuilder) add(r history.Record) int {
	r.Seq = len(s.records) + 1
	r.Time = time.Unix(1_700_000_000, 0).Add(time.Duration(len(s.records)) * 100 * time.Millisecond)
	s.records = append(s.records, r)
	return r.Seq
}

func (s *historyBuilder) pod(name string, edits ...func(*history.PodVersion)) int {
	version := &history.PodVersion{
		Metadata: metav1.ObjectMeta{Name: name},
		Spec:     &v1.PodSpec{Containers: []v1.Container{{Name: "main"}}},
		Status:   v1.PodStatus{Phase: v1.PodPending},
	}
	for _, edit := range edits {
		edit(version)
	}
	return s.add(history.Record{Pod: version})
}

func running(ready bool, restarts int32) func(*history.PodVersion) {
	return func(p *history.PodVersion) {
		status := map[bool]v1.ConditionStatus{true: v1.ConditionTrue, false: v1.ConditionFalse}[ready]
		p.Status = v1.PodStatus{
			Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: status}},
			ContainerStatuses: []v1.ContainerStatus{{
				Name: "main", Ready: ready, RestartCount: restarts, State: v1.ContainerState{Running: &v1.ContainerStateRunning{}},
			}},
		}
	}
}

func priority(value int32) func(*history.PodVersion) {
	return func(p *history.PodVersion) { p.Spec.Priority = &value }
}

func (s *historyBuilder) journal(pod string, run int, action history.Action, detail string) int {
	return s.add(history.Record{Journal: &history.Entry{Node: "worker", Pod: pod, Container: "main", Run: run, Deed: action, Detail: detail}})
}

func (s *historyBuilder) fault(name string, proof map[string]string) {
	s.add(history.Record{Fault: &history.FaultStep{Name: name, Node: "worker", Simulated: true}})
	s.add(history.Record{Fault: &history.FaultStep{Name: name, Node: "worker", Simulated: true, Ended: true, Proof: proof}})
}

func (s *historyBuilder) powerCut() {
	s.fault("power-cut", map[string]string{"podProcessesKilled": "2"})
}

// end closes the history and returns its file's content.
func (s *historyBuilder) end(t *testing.T) []byte {
	t.Helper()
	s.add(history.Record{End: &history.End{}})
	var out bytes.Buffer
	for _, r := range s.records {
		must(t, json.NewEncoder(&out).Encode(r))
	}
	return out.Bytes()
}

func (s *historyBuilder) history(t *testing.T) *history.History {
	t.Helper()
	h, err := history.Read(bytes.NewReader(s.end(t)))
	must(t, err)
	return h
}

// run is a report and its artifacts folder.
type run struct {
	report.Report
	dir string
}

func newRun(t *testing.T, entries ...report.Entry) *run {
	return &run{report.Report{Kubernetes: "v1.37.2", Guarantees: entries}, t.TempDir()}
}

func (r *run) store(t *testing.T, name string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(r.dir, name), content, 0o644))
}

// write returns the page's file.
func (r *run) write(t *testing.T) string {
	t.Helper()
	file := filepath.Join(r.dir, "report.html")
	must(t, Write(file, &r.Report, r.dir))
	return file
}

func (r *run) html(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile(r.write(t))
	must(t, err)
	return string(content)
}

// outcome is a guarantee with one spec of one case.
func outcome(id string, result guarantee.Result, file string, findings ...guarantee.Finding) report.Entry {
	e := report.Entry{ID: id, Result: result, Claim: "The claim of " + id + ".", Specs: []report.Spec{{
		History: file,
		Verdict: guarantee.Verdict{Spec: "only", Result: result, Cases: []guarantee.CaseVerdict{{Name: "case", Result: result, Findings: findings}}},
	}}}
	for _, f := range findings {
		if f.Bug != nil {
			e.KnownBugs = append(e.KnownBugs, *f.Bug)
		}
	}
	return e
}

// mixedRun has a guarantee of each result, and an invariant that broke in the history of one that held.
func mixedRun(t *testing.T) *run {
	s := newHistory("restart.held", "only")
	s.pod("calm", running(true, 0))
	s.pod("slow", running(false, 0))
	s.powerCut()
	becameReady := s.pod("slow", running(true, 0))
	restarted := s.journal("calm", 2, history.Start, "")

	bug := &guarantee.Bug{ID: "1", Title: "Ready too soon", Link: "docs/findings.md#ready"}
	broken := outcome("invariant.restart-count", guarantee.Violated, "mixed.jsonl", guarantee.Finding{Message: "calm ran twice", Line: restarted, KubeletLog: []string{"-0.1s Killing"}})
	broken.Invariant, broken.Exercised, broken.Specs[0].Spec = true, 42, "restart.held only"
	r := newRun(t,
		broken,
		outcome("reboot.bug", guarantee.KnownBug, "mixed.jsonl", guarantee.Finding{Message: "slow became Ready", Line: becameReady, Bug: bug}),
		outcome("reboot.unsure", guarantee.Inconclusive, ""),
		outcome("restart.elsewhere", guarantee.NotApplicable, ""),
		outcome("restart.held", guarantee.Held, "mixed.jsonl"))
	r.store(t, "mixed.jsonl", s.end(t))
	return r
}

// hostile tries to leave an attribute, a comment, a script and a title, and to run.
const hostile = `"'>--></script></title></svg><img src=x onerror="window.pwned=1"><script>window.pwned=1</script><!--<script>{{.}}&amp;`

// hostileRun has hostile in every string that a cluster or a history file can set.
func hostileRun(t *testing.T) *run {
	s := newHistory(startOrderID, hostile)
	s.pod("__proto__")
	s.add(history.Record{Node: &history.Node{Name: hostile, Ready: hostile, Labels: map[string]string{hostile: hostile}}})
	s.fault(hostile, map[string]string{hostile: hostile})
	s.add(history.Record{Mark: &history.Mark{Name: hostile}})
	line := s.pod(hostile, func(p *history.PodVersion) {
		p.Spec.NodeName, p.Spec.InitContainers = hostile, []v1.Container{{Name: hostile}}
		p.Status = v1.PodStatus{Phase: hostile, Message: hostile}
	})
	s.add(history.Record{Event: &history.Event{Kind: "Pod", Name: hostile, Reason: hostile, Message: hostile}})
	s.journal(hostile, 1, history.Start, hostile)

	bug := &guarantee.Bug{ID: hostile, Title: hostile, Link: "javascript:window.pwned=1"}
	f := guarantee.Finding{Symptom: hostile, Message: hostile, Evidence: []string{hostile}, Line: line, Bug: bug}
	e := outcome(hostile, guarantee.Violated, "hostile.jsonl", f)
	e.Reason, e.Kubelets = hostile, []report.Kubelet{{Version: hostile, Digest: hostile}}
	spec := &e.Specs[0]
	spec.Spec, spec.Nodes, spec.SimulatedFaults = hostile, []string{hostile}, []string{hostile}
	spec.Cases[0].Notes, spec.Cases[0].Measurements = []string{hostile}, map[string]float64{hostile: 1}
	r := newRun(t, e, outcome(startOrderID, guarantee.Held, "hostile.jsonl"), outcome("lost.history", guarantee.Held, hostile))
	r.Kubernetes, r.NodeImage, r.Problems = hostile, hostile, []string{hostile}
	r.store(t, "hostile.jsonl", s.end(t))
	return r
}

// crowdedRun takes pods through a power cut, and has a finding for every other one.
func crowdedRun(t *testing.T, pods int) *run {
	s := newHistory(startOrderID, "only")
	name := func(i int) string { return fmt.Sprintf("pod-%04d", i) }
	for i := range pods {
		s.pod(name(i))
		s.journal(name(i), 1, history.Start, "")
		s.pod(name(i), running(false, 0))
		s.pod(name(i), running(true, 0))
	}
	s.powerCut()
	var findings []guarantee.Finding
	for i := range pods {
		s.pod(name(i), running(false, 0))
		line := s.journal(name(i), 2, history.Start, "")
		s.pod(name(i), running(true, 1), priority(int32(i*7%100)))
		if i%2 == 1 {
			findings = append(findings, guarantee.Finding{Message: name(i) + " started early", Line: line})
		}
	}
	r := newRun(t, outcome(startOrderID, guarantee.Violated, "crowd.jsonl", findings...))
	r.store(t, "crowd.jsonl", s.end(t))
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
