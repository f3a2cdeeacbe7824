package application

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
)

// longRun is a run after which an exit is no longer taken for a turn of a crash loop.
const longRun = time.Minute

// crashLooping reports whether a workload has a pod that is Ready at a moment only because it is between two crashes.
func (j judging) crashLooping(workload string, at history.Moment) bool {
	_, found := j.betweenCrashes(workload, at)
	return found
}

// betweenCrashes returns a Ready pod with a container that has restarted twice, and has not yet outlived its run before.
func (j judging) betweenCrashes(workload string, at history.Moment) (history.State, bool) {
	course := j.courses[workload]
	return course.At(at).Pods.Where(ready).First(func(pod history.State) bool {
		return slices.ContainsFunc(pod.Containers(), func(k v1.ContainerStatus) bool {
			last := k.LastTerminationState.Terminated
			if last == nil || k.State.Running == nil || j.restartsSinceFault(course, pod, k, at) < 2 {
				return false
			}
			ran := last.FinishedAt.Sub(last.StartedAt.Time)
			return ran < longRun && at.Time.Sub(course.began(k.ContainerID)) < ran+steady
		})
	})
}

// restartsSinceFault counts from the last fault that could end a container, which may itself cost one restart.
func (j judging) restartsSinceFault(course Course, pod history.State, k v1.ContainerStatus, at history.Moment) int32 {
	var before history.States
	for _, f := range Faults(j.h) {
		if kind, _ := fault.Find(f.Name); f.Begin.Before(at) && !kind.Effect.KillsNothing() {
			before = course.At(f.Begin).Pods
		}
	}
	if earlier, found := before.First(func(s history.State) bool { return s.UID == pod.UID }); found {
		if i := slices.IndexFunc(earlier.Containers(), func(c v1.ContainerStatus) bool { return c.Name == k.Name }); i >= 0 {
			return k.RestartCount - earlier.Containers()[i].RestartCount
		}
	}
	return k.RestartCount
}

// began returns when a container was first seen in a Ready pod, on the recorder's clock.
func (c Course) began(id string) time.Time {
	return c[slices.IndexFunc(c, func(s Standing) bool { return slices.Contains(s.running(), id) })].At.Time
}
