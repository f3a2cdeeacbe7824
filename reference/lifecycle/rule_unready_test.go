package lifecycle

import (
	"slices"
	"testing"
)

func TestAnOverwrittenPassIsBlamedOnceAndOnlyIfItIsPutRight(t *testing.T) {
	const known = "unready-has-cause " + passOverwritten
	for name, tc := range map[string]struct {
		probe Action
		tell  func(*box)
		want  []string
	}{
		"ready":         {ReadinessProbe, func(b *box) { b.flags(true, false).flags(true, true) }, []string{known}},
		"ready, twice":  {ReadinessProbe, func(b *box) { b.flags(true, false).flags(true, true).flags(true, false).flags(true, true) }, []string{known, "unready-has-cause unready-for-nothing"}},
		"ready no more": {ReadinessProbe, func(b *box) { b.a.pause().main().flags(true, false) }, []string{"unready-has-cause unready-for-nothing"}},
		"started":       {StartupProbe, func(b *box) { b.flags(false, false).flags(true, true) }, []string{known}},
		"started, twice": {StartupProbe, func(b *box) { b.flags(false, false).flags(true, true).flags(false, false).flags(true, true) },
			[]string{"unready-has-cause no-longer-started", known, "unready-has-cause unready-for-nothing"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTimeline()
			b := s.create(probed(tc.probe)).main()
			for !b.status.Ready {
				s.wait(1)
			}
			tc.tell(b)
			s.end()
			found := slices.DeleteFunc(findings(replay(s.records)), func(f string) bool { return f == "probes-take-effect stays-unready" })
			if !slices.Equal(slices.Sorted(slices.Values(found)), tc.want) {
				t.Errorf("found %q", found)
			}
		})
	}
}
