package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/reference/lifecycle"
)

// NoFault is the value of Step.Fault that injects nothing.
const NoFault = "none"

// Faults returns the values of Step.Fault.
func Faults() []string {
	names := []string{NoFault}
	for _, f := range fault.InScenarios() {
		names = append(names, f.Name)
	}
	return names
}

// Injects returns the fault that a step begins, if it begins one.
func (s Step) Injects() (fault.Fault, bool) {
	switch s.Kubelet {
	case Stop:
		return fault.KubeletRestart, true
	case Kill:
		return fault.KubeletKill, true
	}
	if s.Partition == Begin {
		return fault.Partition, true
	}
	if s.KubeletSettings != nil {
		return fault.KubeletSettings, true
	}
	return fault.Find(cmp.Or(s.Fault, s.Pressure+"-pressure"))
}

// Faults returns those that the steps inject, and the crash points.
func (s Scenario) Faults() (all []fault.Fault) {
	for _, step := range s.Steps {
		if step.CrashPoint != nil {
			step.Fault = step.CrashPoint.Fault
		}
		if f, injects := step.Injects(); injects {
			all = append(all, f)
		}
	}
	return all
}

// CheckFault fails for what is not a value of --fault.
func CheckFault(name string) error {
	if !slices.Contains(Faults(), name) {
		return fmt.Errorf("--fault: %q is not one of %s", name, strings.Join(Faults(), ", "))
	}
	return nil
}

// HasEffect reports whether a step injects a fault with that effect.
func (s Scenario) HasEffect(effect lifecycle.Effect) bool {
	return slices.ContainsFunc(s.Faults(), func(f fault.Fault) bool { return f.Effect == effect })
}

// FaultSteps returns the steps that --fault stands for. They let the pods settle
// before each fault, and grow old enough for their readiness to be judged.
func FaultSteps(names ...string) (steps []Step, err error) {
	young := true
	for _, name := range names {
		if err := CheckFault(name); err != nil {
			return nil, err
		}
		if name == fault.CallFailure.Name {
			return nil, fmt.Errorf("--fault: %s needs --crash-point, and must be the first fault", name)
		}
		if name != NoFault && slices.Contains(names, NoFault) {
			return nil, fmt.Errorf("--fault: %s cannot go with %s", NoFault, name)
		}
		steps = append(steps, Step{Wait: Recovered})
		switch f, _ := fault.Find(name); {
		case f.Effect == lifecycle.RestartsKubelet && young:
			steps, young = append(steps, Step{Wait: Wait(lifecycle.Young.String())}), false
		case f.Effect == lifecycle.CutsPower || f.Effect == lifecycle.ShutsDown:
			young = true
		}
		steps = append(steps, Step{Fault: name})
	}
	return steps, nil
}
