package drivercalls_test

import (
	"slices"
	"testing"

	calls "github.com/podproof/podproof/reference/drivercalls"
)

func by(pod string, kinds ...calls.Kind) (steps []calls.Step) {
	for _, kind := range kinds {
		steps = append(steps, calls.Step{Kind: kind, Object: "it", Pod: pod})
	}
	return steps
}

func failed(kind calls.Kind) []calls.Step {
	return []calls.Step{{Kind: kind, Object: "it", Pod: "a", Failed: true}}
}

func TestOrder(t *testing.T) {
	mounted, prepared := by("a", calls.Stage, calls.Publish, calls.UseVolume), by("a", calls.Prepare, calls.UseClaim)
	holds := by("a", calls.ListDevices, calls.ResetDevice, calls.UseDevice)
	for name, c := range map[string]struct {
		steps   [][]calls.Step
		symptom string
		undone  bool
	}{
		"a volume's life, with repeats":   {[][]calls.Step{mounted, by("a", calls.Stage, calls.Publish, calls.Exit, calls.Unpublish, calls.Unpublish, calls.Unstage)}, "", true},
		"one of two pods leaves":          {[][]calls.Step{mounted, by("b", calls.Publish, calls.UseVolume, calls.Exit, calls.Unpublish)}, "", false},
		"a stage that failed":             {[][]calls.Step{failed(calls.Stage), failed(calls.Publish)}, "published-unstaged", false},
		"a publish that failed":           {[][]calls.Step{by("a", calls.Stage), failed(calls.Publish), by("a", calls.Unstage)}, "unstaged-while-published", false},
		"an inline volume":                {[][]calls.Step{{{Kind: calls.Publish, Object: "it", Pod: "a", Inline: true}}, by("a", calls.UseVolume, calls.Exit, calls.Unpublish)}, "", true},
		"no stage after a cut":            {[][]calls.Step{mounted, by("a", calls.PowerCut, calls.Publish)}, "published-unstaged", false},
		"no publish after a cut":          {[][]calls.Step{mounted, by("a", calls.PowerCut, calls.Stage, calls.UseVolume)}, "started-unpublished", false},
		"another pod's publish":           {[][]calls.Step{mounted, by("b", calls.UseVolume)}, "started-unpublished", false},
		"an unpublish under a container":  {[][]calls.Step{mounted, by("a", calls.Unpublish)}, "unpublished-in-use", false},
		"an unpublish that failed":        {[][]calls.Step{mounted, by("a", calls.Exit), failed(calls.Unpublish), by("a", calls.Unstage)}, "unstaged-while-published", false},
		"a cut undoes nothing":            {[][]calls.Step{prepared, by("a", calls.PowerCut)}, "", false},
		"a prepare that failed":           {[][]calls.Step{failed(calls.Prepare)}, "", false},
		"a claim's life":                  {[][]calls.Step{prepared, by("a", calls.Exit, calls.Unprepare)}, "", true},
		"no prepare after a cut":          {[][]calls.Step{prepared, by("a", calls.PowerCut, calls.UseClaim)}, "started-unprepared", false},
		"a shared claim":                  {[][]calls.Step{prepared, by("b", calls.UseClaim, calls.Exit, calls.Unprepare)}, "unprepared-in-use", true},
		"a device changes hands":          {[][]calls.Step{holds, by("a", calls.Exit), by("b", calls.ResetDevice, calls.UseDevice)}, "", true},
		"a second run with no reset":      {[][]calls.Step{holds, by("a", calls.Exit, calls.UseDevice)}, "started-without-reset", true},
		"a reset under a container":       {[][]calls.Step{holds, by("a", calls.ResetDevice)}, "reset-in-use", true},
		"a device is handed out twice":    {[][]calls.Step{holds, by("b", calls.UseDevice)}, "two-holders", true},
		"a start before the plugin is up": {[][]calls.Step{holds, by("a", calls.PowerCut, calls.UseDevice)}, "started-before-plugin", true},
	} {
		t.Run(name, func(t *testing.T) {
			var node calls.Node
			symptoms := ""
			for _, step := range slices.Concat(c.steps...) {
				breach, _ := node.Take(step)
				symptoms += breach.Symptom
			}
			if symptoms != c.symptom || node.Undone("it") != c.undone {
				t.Errorf("got %q and undone=%t, want %q and %t", symptoms, node.Undone("it"), c.symptom, c.undone)
			}
		})
	}
}
