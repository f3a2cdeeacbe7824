package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/document"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// CrashPoint holds one call of the kubelet to its runtime. If the scenario begins with it, it is set before the objects are created.
type CrashPoint struct {
	fault.CrashPoint
	// Fault, if set, is injected as soon as the call is held. Otherwise the call waits for the next step that has a fault.
	Fault string `json:"fault,omitempty"`
}

// Held waits until the call of a CrashPoint is held.
const Held Wait = "held"

// ParseCrashPoint reads the value of --crash-point.
func ParseCrashPoint(text string) (point fault.CrashPoint, err error) {
	parts := append(strings.Split(text, ":"), "", "")
	switch parts[0] {
	case protocol.Before:
		point.Before = parts[1]
	case protocol.After:
		point.After = parts[1]
	}
	if point.Container = parts[2]; len(parts) > 5 || point.Before+point.After == "" {
		return point, fmt.Errorf("%q is not before:CALL or after:CALL, with an optional :CONTAINER", text)
	}
	if !slices.Contains(methods(), parts[1]) {
		return point, fmt.Errorf("%q is not one of %s", parts[1], strings.Join(methods(), ", "))
	}
	return point, nil
}

// CheckCrashPoint fails for a --crash-point that no call about the scenario's pods can reach.
func (s Scenario) CheckCrashPoint(point fault.CrashPoint) error {
	if err := checkWholePod(point); err != nil {
		return err
	}
	if point.Container != "" && !slices.ContainsFunc(s.AllObjects(), func(o Object) bool { return o.Container(point.Container) != nil }) {
		return fmt.Errorf("no pod has a container %q", point.Container)
	}
	return nil
}

// checkWholePod fails for a point that names a container in a call which has none.
func checkWholePod(point fault.CrashPoint) error {
	if method, _ := point.Call(); point.Container != "" && strings.Contains(method, "Sandbox") {
		return fmt.Errorf("%s is about a whole pod, and no one container", method)
	}
	return nil
}

// methods returns the calls of CRI that have one reply.
func methods() (names []string) {
	for _, method := range slices.Concat(runtimeapi.RuntimeService_ServiceDesc.Methods, runtimeapi.ImageService_ServiceDesc.Methods) {
		names = append(names, method.MethodName)
	}
	return names
}

func (k *stepChecker) checkCrashPoint(p *CrashPoint, at document.Node) error {
	method, place := p.Call()
	switch misplaced := checkWholePod(p.CrashPoint); {
	case (p.Before == "") == (p.After == ""):
		return at.Errorf("it needs either before or after, with a call such as StartContainer")
	case misplaced != nil:
		return at.At("container").Errorf("%v", misplaced)
	case p.Skip < 0:
		return at.At("skip").Errorf("%d is negative", p.Skip)
	case k.held != nil:
		return at.Errorf("the call of an earlier crash point is still held; a fault lets it go, and so does `fault: none`")
	case p.Fault == "":
		k.held, k.heldFor = &at, 0
	}
	// The pod may be created by a later step.
	all := newIndex(k.input.AllObjects())
	if pod, found := all[objectKey{"Pod", p.Name}]; found && p.Container != "" && pod.Container(p.Container) == nil {
		return at.At("container").Errorf("pod %q has no container %q", p.Name, p.Container)
	}
	var unknown error
	if p.Name != "" {
		unknown = (&stepChecker{made: all}).checkTarget("", p.Name, at)
	}
	return cmp.Or(k.needsKubelet(at), oneOf(at.At(place), method, methods()...), oneOf(at.At("fault"), p.Fault, append([]string{""}, Faults()...)...), unknown)
}
