package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/internal/base/document"
)

// Pods names a pod, or with a kind the pods of a workload, and one of their containers. Loading fills in the first regular one.
type Pods struct {
	InContainer
	Kind string `json:"kind,omitempty"`
}

// Expect asserts how pods stand. Its times count from the end of the step before.
type Expect struct {
	Pods
	Phase v1.PodPhase `json:"phase,omitempty"`
	// Reason is the pod's, or that of the container's state.
	Reason       string                         `json:"reason,omitempty"`
	Conditions   map[v1.PodConditionType]Status `json:"conditions,omitempty"`
	RestartCount *int32                         `json:"restartCount,omitempty"`
	// ExitCode is that of the container's latest run to have ended.
	ExitCode *int32 `json:"exitCode,omitempty"`

	Within    *metav1.Duration `json:"within,omitempty"`
	NotBefore metav1.Duration  `json:"notBefore,omitzero"`
	Stays     metav1.Duration  `json:"stays,omitzero"`
}

// usualLimit is the Within of a step that gives none.
const usualLimit = time.Minute

// Limit returns by when the pods must stand so. With only Stays, that is at once.
func (e Expect) Limit() time.Duration {
	switch {
	case e.Within != nil:
		return e.Within.Duration
	case e.Stays.Duration > 0 && e.NotBefore.Duration == 0:
		return 0
	}
	return e.NotBefore.Duration + usualLimit
}

// Status is that of a condition. People write it with or without quotes.
type Status v1.ConditionStatus

// UnmarshalJSON implements json.Unmarshaler.
func (s *Status) UnmarshalJSON(content []byte) error {
	for _, status := range []v1.ConditionStatus{v1.ConditionTrue, v1.ConditionFalse, v1.ConditionUnknown} {
		if strings.EqualFold(strings.Trim(string(content), `"`), string(status)) {
			*s = Status(status)
			return nil
		}
	}
	return fmt.Errorf("%.40s is not True, False or Unknown", content)
}

// Exec runs a command in a container, and asserts what comes of it.
type Exec struct {
	Pods
	Command  []string `json:"command"`
	ExitCode uint8    `json:"exitCode,omitempty"`
	// Output is all of its standard output, less the space around it. Contains is a part of that or of its standard error.
	Output   *Text            `json:"output,omitempty"`
	Contains Text             `json:"contains,omitempty"`
	Within   *metav1.Duration `json:"within,omitempty"`
}

// Limit returns how long the command may take.
func (e Exec) Limit() time.Duration {
	return cmp.Or(e.Within, &metav1.Duration{Duration: usualLimit}).Duration
}

// Text is text that may be written as a whole number.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(content []byte) error {
	if _, err := strconv.Atoi(string(content)); err == nil {
		*t = Text(content)
	} else if json.Unmarshal(content, (*string)(t)) != nil {
		return fmt.Errorf("expected text (put it in quotes), and found %.40s", content)
	}
	return nil
}

func (k *stepChecker) checkExpect(e *Expect, at document.Node) error {
	switch total := e.Limit() + e.Stays.Duration; {
	case e.Phase == "" && e.Reason == "" && len(e.Conditions) == 0 && e.RestartCount == nil && e.ExitCode == nil:
		return at.Errorf("it asserts nothing; give it a phase, reason, conditions, restartCount or exitCode")
	case min(e.Limit(), e.NotBefore.Duration, e.Stays.Duration) < 0 || max(e.Limit(), e.Stays.Duration, total) > maxWait:
		return at.Errorf("its times must be between 0 and %s in all", maxWait)
	case e.NotBefore.Duration > 0 && e.NotBefore.Duration >= e.Limit():
		return at.At("notBefore").Errorf("it must be shorter than within")
	}
	phases := []string{"", string(v1.PodPending), string(v1.PodRunning), string(v1.PodSucceeded), string(v1.PodFailed)}
	for _, name := range slices.Sorted(maps.Keys(e.Conditions)) {
		if err := oneOf(at.At("conditions"), string(name), k.conditions()...); err != nil && !strings.Contains(string(name), "/") {
			return err
		}
	}
	return cmp.Or(k.checkPods(&e.Pods, at), oneOf(at.At("phase"), string(e.Phase), phases...), k.pass(e.Limit()+e.Stays.Duration, at))
}

// conditions returns those of Kubernetes, and the readiness gates of the pods so far. Any other has a prefix.
func (k *stepChecker) conditions() (names []string) {
	all := []v1.PodConditionType{
		v1.PodScheduled, v1.PodReadyToStartContainers, v1.PodInitialized, v1.ContainersReady, v1.PodReady,
		v1.DisruptionTarget, v1.PodResizePending, v1.PodResizeInProgress, v1.AllContainersRestarting,
	}
	for _, o := range k.made {
		if spec, _ := o.PodSpec(); spec != nil {
			for _, gate := range spec.ReadinessGates {
				all = append(all, gate.ConditionType)
			}
		}
	}
	for _, name := range all {
		names = append(names, string(name))
	}
	return sets.List(sets.New(names...))
}

func (k *stepChecker) checkExec(e *Exec, at document.Node) error {
	switch {
	case len(e.Command) == 0:
		return at.At("command").Errorf("it is missing")
	case e.Limit() <= 0 || e.Limit() > maxWait:
		return at.At("within").Errorf("it must be between 0 and %s", maxWait)
	}
	// YAML reads 007 as 7, and 0x1f as 31.
	for field, read := range map[string]*Text{"output": e.Output, "contains": &e.Contains} {
		if written := at.At(field); written.Exists() && written.Text() != string(*read) {
			return written.Errorf("put it in quotes, or it reads as %s", *read)
		}
	}
	return cmp.Or(k.checkPods(&e.Pods, at), k.needsKubelet(at))
}

func (k *stepChecker) checkPods(p *Pods, at document.Node) error {
	if err := k.checkTarget(p.Kind, p.Name, at); err != nil {
		return err
	}
	o, found := k.made[objectKey{cmp.Or(p.Kind, "Pod"), p.Name}]
	if !found {
		o = k.made[objectKey{"StatefulSet", setOf(p.Name)}]
	}
	spec, _ := o.PodSpec()
	if spec == nil {
		return at.At("kind").Errorf("%s has no pods", o)
	}
	if p.Container = cmp.Or(p.Container, spec.Containers[0].Name); o.Container(p.Container) == nil {
		return at.At("container").Errorf("%s has no container %q", o, p.Container)
	}
	return nil
}
