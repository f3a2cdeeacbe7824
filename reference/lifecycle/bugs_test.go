package lifecycle

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestRangesGoDownToThePatch(t *testing.T) {
	for _, tc := range []struct{ id, with, without string }{
		{"140881", "v1.35.0 v1.35.10 v1.36.6-vendor", "v1.34.9 v1.35.11 v1.36.7 v1.37.0-alpha.1 nonsense"},
		{"133733", "v1.29.9 v1.30.5 v1.31.1 v1.32.0 v1.40.0", "v1.29.8 v1.30.4 v1.31.0"},
		{"125880", "v1.29.7 v1.30.3", "v1.29.8 v1.30.4 v1.31.0"},
	} {
		bug := Bugs()[slices.IndexFunc(bugs, func(b Bug) bool { return b.ID == tc.id })]
		for _, release := range strings.Fields(tc.with + " " + tc.without) {
			if want := slices.Contains(strings.Fields(tc.with), release); bug.Affects(release) != want {
				t.Errorf("%s affects %s: want %t", tc.id, release, want)
			}
		}
	}
}

func TestEachSymptomOfABugIsOfARuleOrOfItsGuarantee(t *testing.T) {
	for _, bug := range Bugs() {
		for _, s := range bug.Symptoms {
			if s.Rule != bug.Guarantee && !slices.ContainsFunc(rules, func(r Rule) bool { return string(r.ID) == s.Rule }) {
				t.Errorf("%s has a symptom of %q", bug.ID, s.Rule)
			}
		}
	}
}

// losesLastRuns has the kubelet replace a container that it has stopped, and the runtime lose the old one.
func losesLastRuns(s *timeline, times int) {
	b := s.run(probed(LivenessProbe)).lies(ofMain(func(c *v1.ContainerStatus) { c.LastTerminationState = v1.ContainerState{} })).main()
	for range times {
		b.a.pause()
		b.log(LivenessProbe, "fail").log(Term, "").log(Exit, "0")
		b.status.RestartCount++
		b.a.paused = false
		b.start()
		s.readRuntime()
		s.wait(30)
	}
}

func startsAnewOnItsMirror(s *timeline, removed bool) {
	a := asMirror(s.run())
	s.fault(RestartsKubelet, func() { s.add(ManifestDropped{Pod: a.Name, Removed: removed}) })
	a.Status.StartTime = new(s.stamp())
	a.record()
}

// exitsInHook has a container exit in a long preStop hook, and its pod stay.
func exitsInHook(s *timeline, hook v1.LifecycleHandler) {
	s.run(func(_ *v1.PodSpec, c *v1.Container) { c.Lifecycle = &v1.Lifecycle{PreStop: &hook} }).pause().delete(600).main().exit(0)
	s.wait(120)
}

func TestABugIsNamedOnlyWithItsCause(t *testing.T) {
	sleep, command := v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: 500}}, v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"sleep", "500"}}}
	for name, tc := range map[string]struct {
		tell    func(*timeline)
		finding string
		want    bool
	}{
		"one last run is lost":  {func(s *timeline) { losesLastRuns(s, 1) }, "status-matches-journal " + lastStateMissing, false},
		"one is collected":      {func(s *timeline) { losesLastRuns(s, 1) }, "status-matches-journal " + lastRunCollected, true},
		"two are lost":          {func(s *timeline) { losesLastRuns(s, 2) }, "status-matches-journal " + lastStateMissing, true},
		"a hook sleeps":         {func(s *timeline) { exitsInHook(s, sleep) }, string(RestartPolicy) + " " + sleepOutlastsContainer, true},
		"a hook runs sleep":     {func(s *timeline) { exitsInHook(s, command) }, string(RestartPolicy) + " " + sleepOutlastsContainer, false},
		"a manifest is changed": {func(s *timeline) { startsAnewOnItsMirror(s, false) }, string(WellFormed) + " " + statusOfNewManifest, true},
		"a manifest is removed": {func(s *timeline) { startsAnewOnItsMirror(s, true) }, string(WellFormed) + " " + statusOfNewManifest, false},
	} {
		s := newTimeline()
		tc.tell(s)
		s.end()
		if found := findings(replay(s.records)); slices.Contains(found, tc.finding) != tc.want {
			t.Errorf("%s: found %q", name, found)
		}
	}
}
