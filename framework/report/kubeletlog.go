package report

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/guarantee"
)

// What is shown of a kubelet's log beside a finding. The API hears of a thing after the kubelet has logged it.
const (
	logLines      = 8
	logBefore     = 15 * time.Second
	logAfter      = time.Second
	maxLogColumns = 260
)

// kubeletLine matches a line of a node's journal, with its time and what follows klog's own.
var kubeletLine = regexp.MustCompile(`(?m)^(\S+) \S+ kubelet[\w.-]*\[\d+\]: [IWEF]\d{4} \S+ +\d+ (.*)$`)

// AddKubeletLog gives each finding that no known bug explains the lines about its pod, from around its moment, of a node's saved journal.
func (s Spec) AddKubeletLog(journal string) {
	lines := kubeletLine.FindAllStringSubmatch(journal, -1)
	verdicts := []guarantee.Verdict{s.Verdict}
	for _, v := range s.invariants {
		verdicts = append(verdicts, v.Verdict)
	}
	for _, v := range verdicts {
		for _, c := range v.Cases {
			for i := range c.Findings {
				if f := &c.Findings[i]; f.Pod != "" && f.KubeletLog == nil && f.Bug == nil {
					f.KubeletLog = linesAbout(lines, `"`+s.namespace+"/"+f.Pod+`"`, s.times[f.Line])
				}
			}
		}
	}
}

func linesAbout(lines [][]string, pod string, at time.Time) (found []string) {
	for _, line := range lines {
		logged, err := time.Parse(time.RFC3339Nano, line[1])
		if err != nil { // An older systemd writes the zone with no colon.
			logged, _ = time.Parse("2006-01-02T15:04:05.999999-0700", line[1])
		}
		if strings.Contains(line[2], pod) && logged.After(at.Add(-logBefore)) && logged.Before(at.Add(logAfter)) {
			found = append(found, fmt.Sprintf("%+6.1fs  %.*s", logged.Sub(at).Seconds(), maxLogColumns, strings.Replace(line[2], " pod="+pod, "", 1)))
		}
	}
	return found[max(0, len(found)-logLines):]
}
