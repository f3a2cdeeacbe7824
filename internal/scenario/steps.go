package scenario

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/document"
)

const (
	maxWait = 10 * time.Minute
	// maxOutage is short of the 40 s after which an old control plane gives a silent node up.
	maxOutage = 30 * time.Second
	// MaxHold is for a partition and for a held call. The node undoes either by itself after five minutes.
	MaxHold = 4 * time.Minute
)

// stepChecker follows the steps in order, since what one may do depends on those before it.
type stepChecker struct {
	input *Input
	// made holds the objects so far.
	made index
	// stopped is the step that stopped the kubelet, while it is down, and outage the waits since.
	stopped *document.Node
	outage  time.Duration
	// cutOff is the step that began a partition, and held that of a crash point which waits for a fault. heldFor is the waits during either.
	cutOff, held *document.Node
	heldFor      time.Duration
	// pressed is the step that began a pressure, whose waits count in heldFor too.
	pressed *document.Node
	static  []string
}

func (in *Input) checkSteps() error {
	k := stepChecker{input: in, made: newIndex(in.Objects)}
	var errs []error
	for i, step := range in.Steps {
		errs = append(errs, k.check(step, in.steps[i]))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	switch {
	case k.stopped != nil:
		return k.stopped.Errorf("no later step starts the kubelet")
	case k.cutOff != nil:
		return k.cutOff.Errorf("no later step ends the partition")
	case k.pressed != nil:
		return k.pressed.Errorf("no later step ends the pressure")
	case k.held != nil:
		return k.held.Errorf("no later step has a fault, so its call would be held for good; `fault: none` lets it go")
	}
	for _, pod := range slices.Sorted(maps.Keys(in.EndsAs)) {
		if err := cmp.Or(k.checkTarget("", pod, in.endsAs), oneOf(in.endsAs, in.EndsAs[pod], "Pending", "Running", "Ready", "Succeeded", "Failed", "terminating", "gone")); err != nil {
			return err
		}
	}
	return nil
}

// Actions returns the fields of which a step has one.
func Actions() (names []string) {
	for field := range reflect.TypeFor[Step]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "optional" {
			names = append(names, name)
		}
	}
	return names
}

func (k *stepChecker) check(s Step, at document.Node) error {
	actions := slices.DeleteFunc(Actions(), func(action string) bool { return !at.At(action).Exists() })
	if len(actions) != 1 {
		return at.Errorf("a step does one thing, and this has %d; begin each with a dash", len(actions))
	}
	if _, injects := s.Injects(); k.pressed != nil && (injects || s.CrashPoint != nil) {
		return at.Errorf("a fault cannot come while an earlier step has the node under pressure")
	}
	if s.Optional && (s.Expect != nil || s.Exec != nil) {
		return at.At("optional").Errorf("an assertion cannot be optional")
	}
	switch at = at.At(actions[0]); actions[0] {
	case "expect":
		return k.checkExpect(s.Expect, at)
	case "exec":
		return k.checkExec(s.Exec, at)
	case "staticPod":
		return k.checkStaticPod(*s.StaticPod, at)
	case "removeStaticPod":
		return k.checkRemoval(s.RemoveStaticPod.Name, at)
	case "kubeletSettings":
		return cmp.Or(checkKubeletSettings(at), k.needsKubelet(at))
	case "pressure":
		return k.checkPressure(s.Pressure, at)
	case "wait":
		return k.checkWait(s.Wait, at)
	case "fault":
		return k.checkFault(s.Fault, at)
	case "partition":
		return k.checkPartition(s.Partition, at)
	case "crashPoint":
		return k.checkCrashPoint(s.CrashPoint, at)
	case "kubelet":
		return k.checkKubelet(s.Kubelet, at)
	case "create":
		k.made[s.Create.key()] = *s.Create
	case "delete":
		return k.checkTarget(s.Delete.Kind, s.Delete.Name, at)
	case "evict":
		return k.checkTarget("", s.Evict.Name, at)
	case "patch":
		return k.checkPatch(s.Patch, at)
	case "label":
		return checkLabels(s.Label, at)
	case "taint":
		effects := []string{"", string(v1.TaintEffectNoSchedule), string(v1.TaintEffectPreferNoSchedule), string(v1.TaintEffectNoExecute)}
		return cmp.Or(checkLabels(map[string]*string{s.Taint.Key: &s.Taint.Value}, at), oneOf(at.At("effect"), string(s.Taint.Effect), effects...))
	default:
		return k.checkContainer(s, at)
	}
	return nil
}

func oneOf(at document.Node, value string, values ...string) error {
	if slices.Contains(values, value) {
		return nil
	}
	return at.Errorf("%q is not one of %s", value, strings.TrimPrefix(strings.Join(values, ", "), ", "))
}

func (k *stepChecker) checkFault(name string, at document.Node) error {
	if name == fault.CallFailure.Name && k.held == nil {
		return at.Errorf("%s needs an earlier crashPoint whose call is still held", name)
	}
	k.held = nil
	if f, _ := fault.Find(name); k.cutOff != nil && slices.Contains([]fault.Fault{fault.KubeletRestart, fault.KubeletKill, fault.RuntimeRestart, fault.PowerCut}, f) {
		return k.needsRunningKubelet(at)
	}
	return cmp.Or(oneOf(at, name, Faults()...), k.needsKubelet(at))
}

func (k *stepChecker) checkPartition(order string, at document.Node) error {
	switch {
	case order == Begin:
		err := k.needsKubelet(at)
		k.cutOff, k.held, k.heldFor = &at, nil, 0
		return err
	case order == End && k.cutOff == nil:
		return at.Errorf("no earlier step began a partition")
	}
	k.cutOff = nil
	return cmp.Or(oneOf(at, order, Begin, End), k.needsRunningKubelet(at))
}

// needsKubelet is for a step that the kubelet must hear of, or report on.
func (k *stepChecker) needsKubelet(at document.Node) error {
	if k.cutOff != nil {
		return at.Errorf("this needs the kubelet, which an earlier step cut off from the API server; until that ends, a wait must be a duration, " +
			"and a fault kubelet-restart, kubelet-kill, runtime-restart or power-cut")
	}
	return k.needsRunningKubelet(at)
}

func (k *stepChecker) needsRunningKubelet(at document.Node) error {
	if k.stopped != nil {
		return at.Errorf("this needs the kubelet, which an earlier step stopped")
	}
	return nil
}

// pass counts time against the faults that are in force.
func (k *stepChecker) pass(d time.Duration, at document.Node) error {
	if k.outage += d; k.stopped != nil && k.outage > maxOutage {
		return at.Errorf("the kubelet may stay down for %s at most, or its node turns unready", maxOutage)
	}
	if k.heldFor += d; (k.cutOff != nil || k.held != nil || k.pressed != nil) && k.heldFor > MaxHold {
		return at.Errorf("a partition, a pressure or a held call may last for %s at most", MaxHold)
	}
	return nil
}

func (k *stepChecker) checkWait(w Wait, at document.Node) error {
	if d, ok := w.Duration(); ok {
		if err := k.pass(d, at); err != nil {
			return err
		}
		if d <= 0 || d > maxWait {
			return at.Errorf("%s is not between 0 and %s", w, maxWait)
		}
		return nil
	}
	if name, state, ok := w.Pod(); ok {
		return cmp.Or(k.needsKubelet(at), oneOf(at, state, "running", "ready", "unready", "restarted", "ended", "gone"), k.checkTarget("", name, at))
	}
	if w == Held && k.held == nil {
		return at.Errorf("no earlier crashPoint is waiting for a fault")
	}
	if w != Settled && w != Recovered && w != Held {
		return at.Errorf("%q is not %s, recovered, held, a duration such as 15s, or a pod and a state such as `web ready`", w, Settled)
	}
	return k.needsKubelet(at)
}

func (k *stepChecker) checkKubelet(order string, at document.Node) error {
	switch {
	case order == Stop || order == Kill:
		err := k.needsRunningKubelet(at)
		k.stopped, k.held, k.outage = &at, nil, 0
		return err
	case order == Start && k.stopped == nil:
		return at.Errorf("no earlier step stopped the kubelet")
	}
	k.stopped = nil
	return oneOf(at, order, Stop, Kill, Start)
}

func (k *stepChecker) checkTarget(kind, name string, at document.Node) error {
	kind = cmp.Or(kind, "Pod")
	if kind == "PriorityClass" {
		return at.At("kind").Errorf("a PriorityClass cannot be changed")
	}
	// Only a StatefulSet's pods have names that can be foreseen.
	_, ofSet := k.made[objectKey{"StatefulSet", setOf(name)}]
	if _, found := k.made[objectKey{kind, name}]; found || kind == "Pod" && ofSet {
		return nil
	}
	var namesakes []string
	for key := range k.made {
		if key.name == name {
			namesakes = append(namesakes, "; there is a "+key.kind+" of that name")
		}
	}
	return at.Errorf("there is no %s named %q by this step%s", kind, name, strings.Join(slices.Sorted(slices.Values(namesakes)), ""))
}

func setOf(pod string) string { return pod[:max(0, strings.LastIndex(pod, "-"))] }

func checkLabels(labels map[string]*string, at document.Node) error {
	if len(labels) == 0 {
		return at.Errorf("it has no label")
	}
	for key, value := range labels {
		problems := validation.IsQualifiedName(key)
		if value != nil {
			problems = append(problems, validation.IsValidLabelValue(*value)...)
		}
		if len(problems) > 0 {
			return at.Errorf("%q: %s", key, problems[0])
		}
	}
	return nil
}

func (k *stepChecker) checkContainer(s Step, at document.Node) error {
	target := s.Container()
	pod, found := k.made[objectKey{"Pod", target.Name}]
	if !found {
		return at.Errorf("there is no bare Pod named %q by this step", target.Name)
	}
	target.Container = cmp.Or(target.Container, pod.Pod().Spec.Containers[0].Name)
	c := pod.Container(target.Container)
	if c == nil {
		return at.At("container").Errorf("pod %q has no container %q", target.Name, target.Container)
	}
	if s.Resize == nil && c.Image != ScriptedImage {
		return at.Errorf("only a container with `image: %s` obeys this step, and %q has %q", ScriptedImage, c.Name, c.Image)
	}
	if s.Probe == nil {
		return nil
	}
	if err := cmp.Or(oneOf(at.At("kind"), s.Probe.Kind, ProbeKinds()...), oneOf(at.At("answer"), s.Probe.Answer, "pass", "fail")); err != nil {
		return err
	}
	if !answers(c, s.Probe.Kind) {
		return at.At("kind").Errorf("container %q has no exec %s probe, nor another with %s among its args", c.Name, s.Probe.Kind, Listens)
	}
	return nil
}
