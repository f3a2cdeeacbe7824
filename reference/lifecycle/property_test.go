package lifecycle

import (
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
)

const seeds = 200

type dice struct{ *rand.Rand }

func roll(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 13))} }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) some(options ...option) []option {
	return slices.DeleteFunc(options, func(option) bool { return d.IntN(3) > 0 })
}

func (d dice) container() []option {
	return d.some(lingers, probed(StartupProbe), probed(ReadinessProbe), probed(LivenessProbe), hooked(PostStart), hooked(PreStop))
}

// legalStory has a sound kubelet run random pods through random changes and faults.
func legalStory(d dice) *timeline {
	s := newTimeline()
	for range 1 + d.IntN(3) {
		options := append(d.container(), policy(oneOf(d, v1.RestartPolicyAlways, v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever)))
		s.create(append(options, d.some(withInit("init"), withSidecar("sidecar", d.container()...), gated, deadlineOf(60), withOther(d.container()...))...)...)
	}
	for range 8 {
		s.wait(1 + d.IntN(12))
		a := oneOf(d, s.actors...)
		switch b, n := oneOf(d, a.boxes...), d.IntN(10); {
		case n < 3 && b.alive:
			b.exit(oneOf[int32](d, 0, 1, 7))
		case n < 6:
			kind := oneOf(d, ReadinessProbe, LivenessProbe)
			b.failing[kind] = !b.failing[kind]
		case n == 6 && a.DeletionTimestamp == nil && !a.ended:
			a.delete(oneOf[int64](d, 0, 8, 20))
		case n == 7:
			a.gateOpen = !a.gateOpen
		default:
			s.fault(oneOf(d, RestartsKubelet, RestartsKubelet, RestartsRuntime, CutsPower))
			s.barrier()
		}
	}
	s.end()
	return s
}

func violations(records []record) (found []Finding) {
	for _, o := range replay(records).Outcomes() {
		found = append(found, slices.DeleteFunc(o.Findings, Finding.Known)...)
	}
	return found
}

func TestLegalHistoriesPass(t *testing.T) {
	for seed := range seeds {
		for _, f := range violations(legalStory(roll(seed)).records) {
			t.Errorf("seed %d, record %d: %s %s: %s", seed, f.At.Seq, f.Rule, f.Symptom, f.Message)
		}
	}
}

// A change alters one fact of one record, and reports whether the record had such a fact.
// around is the history up to a little after the record.
type change func(r *record, around []record) bool

func inStatus(alter func(s *v1.PodStatus, c *v1.ContainerStatus) bool) change {
	return func(r *record, around []record) bool {
		v, is := r.Observation.(PodVersion)
		is = is && !slices.ContainsFunc(around, isDeletion)
		if v.Status = *v.Status.DeepCopy(); !is || len(v.Status.ContainerStatuses) == 0 || v.Meta.DeletionTimestamp != nil || v.Spec.ActiveDeadlineSeconds != nil {
			return false
		}
		changed := alter(&v.Status, &v.Status.ContainerStatuses[0])
		r.Observation = v
		return changed
	}
}

var changes = map[string]change{
	"an exit code in a status": inStatus(func(_ *v1.PodStatus, c *v1.ContainerStatus) bool {
		t := c.State.Terminated
		if t != nil {
			t.ExitCode++
		}
		return t != nil && t.ExitCode < 128
	}),
	"a restart count": inStatus(func(_ *v1.PodStatus, c *v1.ContainerStatus) bool {
		c.RestartCount += 2
		return c.State.Running != nil
	}),
	"a Running pod's phase to Pending": inStatus(func(s *v1.PodStatus, c *v1.ContainerStatus) bool {
		was := s.Phase
		s.Phase = v1.PodPending
		return was == v1.PodRunning && c.State.Running != nil
	}),
	"a Running pod's phase to Succeeded": inStatus(func(s *v1.PodStatus, c *v1.ContainerStatus) bool {
		s.Phase = v1.PodSucceeded
		return c.State.Running != nil
	}),
	"Ready to true": inStatus(func(s *v1.PodStatus, _ *v1.ContainerStatus) bool {
		setCondition(s, v1.PodReady, true)
		return !isTrue(s, v1.ContainersReady)
	}),
	"a ready container to unready": inStatus(func(s *v1.PodStatus, c *v1.ContainerStatus) bool {
		c.Ready = false
		return isTrue(s, v1.ContainersReady)
	}),
	"a start time": inStatus(func(s *v1.PodStatus, c *v1.ContainerStatus) bool {
		s.StartTime.Time = s.StartTime.AddDate(0, 0, 1)
		return c.RestartCount > 0
	}),
	"an exit code in the journal": func(r *record, around []record) bool {
		l, is := r.Observation.(Line)
		was := l.Detail
		l.Detail = "9"
		r.Observation = l
		return is && l.Action == Exit && l.Container == main && (was == "1" || was == "7") && !slices.ContainsFunc(around[max(0, len(around)-60):], isUnsettling)
	},
	"a probe's line to SIGTERM": func(r *record, around []record) bool {
		l, is := r.Observation.(Line)
		was := l
		l.Action, l.Detail = Term, ""
		r.Observation = l
		return is && was.Action == StartupProbe && !slices.ContainsFunc(around, isUnsettling)
	},
}

// isUnsettling reports whether a record may give later ones a legal cause.
func isUnsettling(r record) bool {
	_, fault := r.Observation.(Fault)
	return fault || isDeletion(r)
}

func isDeletion(r record) bool {
	_, deletes := r.Observation.(DeleteRequest)
	return deletes
}

func TestOneChangedFactIsCaught(t *testing.T) {
	tried := map[string]int{}
	for seed := range seeds / 3 {
		legal := legalStory(roll(seed)).records
		for name, alter := range changes {
			for _, i := range roll(seed).Perm(len(legal)) {
				if changed := legal[i]; alter(&changed, legal[:min(len(legal), i+40)]) {
					if tried[name]++; len(violations(slices.Concat(legal[:i], []record{changed}, legal[i+1:]))) == 0 {
						t.Errorf("seed %d: changing %s in record %d was not caught", seed, name, i+1)
					}
					break
				}
			}
		}
	}
	for name := range changes {
		if tried[name] < 5 {
			t.Errorf("only %d histories had %s to change", tried[name], name)
		}
	}
}

// A history may come from any kubelet, or from an editor, so no record may be taken for granted.
func TestNoHistoryMakesTheModelPanic(t *testing.T) {
	for seed := range seeds {
		d := roll(seed)
		records := slices.DeleteFunc(legalStory(d).records, func(record) bool { return d.IntN(10) == 0 })
		for i := range records {
			v, is := records[i].Observation.(PodVersion)
			if !is || len(v.Status.ContainerStatuses) == 0 {
				continue
			}
			c := &v.Status.ContainerStatuses[0]
			switch (seed + d.IntN(3)) % 7 {
			case 0, 1, 2:
				c.ContainerID = ""
			case 3:
				v.Status.StartTime, v.Status.Conditions, c.Started = nil, nil, nil
			case 4:
				v.Spec = new(buildSpec(d.container()))
			case 5:
				c.State, c.LastTerminationState = c.LastTerminationState, c.State
			default:
				v.Status.ContainerStatuses = nil
			}
			records[i].Observation = v
		}
		if outcomes := replay(records).Outcomes(); len(outcomes) != len(rules) {
			t.Errorf("seed %d: %d outcomes", seed, len(outcomes))
		}
	}
}
