package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/run"
	"github.com/podproof/podproof/internal/scenario"
)

// Loaded is the files of a trial, and the images that they need of the user's engine.
type Loaded struct {
	*scenario.Input
	UserImages []engine.UserImage
}

// Apply gives the options of a run what the files need of it.
func (l Loaded) Apply(o *run.Options) {
	o.Existing.Tries, o.Secrets, o.UserImages, o.NeedsAddOns = true, l.Secrets, l.UserImages, l.NeedsAddOns()
}

// Load checks the options and reads the files. Manifests for which no fault is named get the usual ones.
func (o Options) Load(ctx context.Context, usual ...string) (Loaded, error) {
	if err := o.Check(); err != nil {
		return Loaded{}, usage.Wrap(err)
	}
	return run.UnlessSignalled(ctx, func() (Loaded, error) {
		in, err := o.load(ctx, usual)
		return in, usage.Wrap(err)
	})
}

// plan is the part of a dry run that is about the files.
func (l Loaded) plan() (text string) {
	for _, notice := range l.Notices {
		text += report.Line("%s", notice)
	}
	for _, image := range l.UserImages {
		text += report.Line("It would load %s from %s.", image.Wanted, image.Kind)
	}
	for _, o := range l.AllObjects() {
		switch {
		case o.Known():
			text += report.Line("It would create %s.", o)
		case o.StaysInside():
			text += report.Line("It would create %s, if the cluster serves that kind.", o)
		default:
			text += report.Line("It would create %s, if the cluster serves that kind, and on an existing one only with --allow other-objects.", o)
		}
	}
	return text
}

// steps returns those of the flags: any that must be the scenario's first, and those that follow its own.
func (o Options) steps(usual []string) (first, last []scenario.Step, err error) {
	faults := o.Faults
	if len(faults) == 0 {
		faults = usual
	}
	if o.HoldFor < 0 || o.HoldFor > scenario.MaxHold || o.HoldFor > 0 && o.CrashPoint == "" {
		return nil, nil, fmt.Errorf("--hold-for needs --crash-point, and a time of up to %s", scenario.MaxHold)
	}
	if o.CrashPoint == "" {
		last, err = scenario.FaultSteps(faults...)
		return nil, last, err
	}
	point, err := scenario.ParseCrashPoint(o.CrashPoint)
	if err != nil {
		return nil, nil, fmt.Errorf("--crash-point: %w", err)
	}
	if len(faults) == 0 {
		faults = []string{fault.KubeletKill.Name}
	}
	if first = []scenario.Step{{CrashPoint: &scenario.CrashPoint{CrashPoint: point, Fault: faults[0]}}}; o.HoldFor > 0 {
		first[0].CrashPoint.Fault = ""
		last = []scenario.Step{{Wait: scenario.Held}, {Wait: scenario.Wait(o.HoldFor.String())}, {Fault: faults[0]}}
	}
	more, err := scenario.FaultSteps(faults[1:]...)
	return first, append(last, more...), cmp.Or(scenario.CheckFault(faults[0]), err)
}

func (o Options) load(ctx context.Context, usual []string) (l Loaded, err error) {
	if _, _, err := o.steps(nil); err != nil {
		return l, err
	}
	var archived []string
	for _, archive := range o.LoadImages {
		names, err := nodeimage.NamesIn(archive)
		if archived = append(archived, names...); err != nil {
			return l, fmt.Errorf("--load-image: %w", err)
		}
	}
	l.Input, err = scenario.Load(o.Files, o.Stdin)
	if !o.Existing.Given() {
		// Any other cluster may hold images that podproof does not know of.
		if missing := l.findImages(ctx, archived); !o.Reuse && o.NodeImage == "" {
			err = errors.Join(err, l.MissingImages(missing))
		} else if len(missing) > 0 {
			l.Notices = append(l.Notices, "Your Docker or Podman lacks these images, so the nodes must have them already: "+strings.Join(missing, ", ")+".")
		}
	}
	if l.HadSteps || o.CrashPoint != "" {
		usual = nil
	}
	first, last, _ := o.steps(usual)
	if first != nil && l.NeedsProxy() {
		return l, errors.New("--crash-point cannot go with a scenario that has its own")
	}
	if first != nil && err == nil {
		if err := l.CheckCrashPoint(first[0].CrashPoint.CrashPoint); err != nil {
			return l, fmt.Errorf("--crash-point: %w", err)
		}
	}
	l.Steps = slices.Concat(first, l.Steps, last)
	return l, err
}

func (l *Loaded) findImages(ctx context.Context, archived []string) (missing []string) {
	for _, name := range l.Images(archived) {
		if image, found := engine.FindUserImage(ctx, name); found {
			l.UserImages = append(l.UserImages, image)
		} else {
			missing = append(missing, name)
		}
	}
	return missing
}
