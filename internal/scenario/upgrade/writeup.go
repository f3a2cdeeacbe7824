package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

var steps = []string{"Pods created", "Upgrade", "Rollback", "Upgrade again"}

// WriteUp returns Markdown for the part of a KEP that asks whether upgrade and rollback were tested.
func WriteUp(h *history.History, change fault.Fault, rep *report.Report, command string) string {
	changes := slices.DeleteFunc(slices.Clone(h.Faults), func(f history.Fault) bool { return f.Name != change.Name || len(f.Proof) == 0 })
	var text strings.Builder
	if len(changes) < len(steps) {
		text.WriteString(report.Line("The test of upgrade and rollback took only %d of its %d steps:", len(changes), len(steps)) + "\n")
	} else {
		text.WriteString("Upgrade, rollback and upgrade were tested with pods left on the node:\n\n")
	}
	text.WriteString(report.Line("    %s", command))
	text.WriteString("\n| Step | Kubelet | Pods afterwards | Containers that started again |\n|---|---|---|---|\n")
	minors := sets.New[string]()
	for i, f := range changes {
		end := h.Last
		if i+1 < len(changes) {
			end = changes[i+1].Begin
		}
		kubelet, _ := h.KubeletAt(f.Node, f.End)
		minors.Insert(semver.MajorMinor(kubelet.Version))
		outcomes, restarts := compare(h, f.Begin, end)
		text.WriteString(report.Line("| %s | %s | %s | %s |", steps[min(i, len(steps)-1)], describe(kubelet, f), outcomes, cmp.Or(strings.Join(restarts, ", "), "None")))
	}
	word, why := rep.Conclusion()
	text.WriteString("\n" + report.Line("The control plane was %s. Result: %s. %s", h.APIServer.Version, word, why))
	if minors.Len() > 1 {
		text.WriteString("Kubernetes supports a change of minor release only on a drained node, so a container that started again is no violation.\n")
	}
	return text.String() + findings(rep)
}

func describe(kubelet history.Kubelet, change history.Fault) string {
	if change.Name == fault.KubeletSwap.Name {
		return fmt.Sprintf("%s (%.19s)", kubelet.Version, kubelet.Digest)
	}
	words := kubelet.Version
	for _, gate := range slices.Sorted(maps.Keys(change.Proof)) {
		words += fmt.Sprintf(", %s=%s", gate, change.Proof[gate])
	}
	return words
}

// compare counts how the pods stand at the end of a step, and names the containers that were replaced during it.
func compare(h *history.History, begin, end history.Moment) (outcomes string, restarts []string) {
	counts := map[string]int{}
	for _, pod := range application.Pods(h) {
		after, there := pod.States.At(end)
		before, was := pod.States.At(begin)
		if !there || was && before.Deleted {
			continue
		}
		counts[after.Outcome()]++
		for _, k := range after.Containers() {
			if was && !slices.Contains([]string{"", k.ContainerID}, before.Container(k.Name).ContainerID) && k.ContainerID != "" {
				restarts = append(restarts, pod.Name+"/"+k.Name)
			}
		}
	}
	var words []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		words = append(words, fmt.Sprint(counts[outcome], " ", outcome))
	}
	return strings.Join(words, ", "), restarts
}

func findings(rep *report.Report) string {
	lines := sets.New[string]()
	for _, e := range rep.Guarantees {
		for _, spec := range e.Specs {
			for _, f := range spec.Findings() {
				if f.Bug != nil {
					lines.Insert(report.Line("- Known bug: %s (%s).", f.Bug.Title, f.Bug.Link))
				} else {
					lines.Insert(report.Line("- %s", f.Message))
				}
			}
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "\n" + strings.Join(sets.List(lines), "")
}
