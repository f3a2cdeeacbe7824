package lifecycle

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// isPlain reports whether a pod asks for nothing that a sound node could lack or refuse, other than room.
func isPlain(spec *v1.PodSpec) bool {
	volumes := slices.DeleteFunc(slices.Clone(spec.Volumes), func(v v1.Volume) bool { return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, isToken) })
	return (spec.SecurityContext == nil || reflect.ValueOf(*spec.SecurityContext).IsZero()) && spec.OS == nil && spec.Resources == nil &&
		spec.HostUsers == nil && spec.HostnameOverride == nil && spec.SetHostnameAsFQDN == nil && len(volumes) <= 1 &&
		!slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c v1.Container) bool {
			return c.SecurityContext != nil || len(c.Resources.Limits) > 0 || c.Lifecycle != nil || c.RestartPolicy != nil || c.ImagePullPolicy == v1.PullAlways ||
				len(c.EnvFrom) > 0 || slices.ContainsFunc(c.Env, func(e v1.EnvVar) bool { return e.ValueFrom != nil && e.ValueFrom.FieldRef == nil })
		})
}

// plain reports whether a pod asks for nothing special, waits for nothing else, and runs only a program that is known to work.
func (p *pod) plain() bool {
	return p.spec.plain && !p.spec.needsOthers && !p.has(func(k *container) bool { return !k.journals(Start) })
}

// startFailures is an unbroken row of a container's failures to start.
type startFailures struct {
	first Moment
	// retry is when the next try was due after the first.
	retry           time.Time
	reason, message string
}

func (k *container) applyStartFailure(p *pod, now Moment) {
	state := k.status.State
	switch w, t := state.Waiting, cmp.Or(state.Terminated, k.status.LastTerminationState.Terminated); {
	case state.Running != nil, t != nil && t.Reason != startError && (w == nil || w.Reason == "CrashLoopBackOff"):
		k.failures = nil
	case w != nil && failedToStart(w.Reason) && w.Reason != statusUnknown:
		k.addFailure(p, w.Reason, w.Message, now)
	case t != nil && t.Reason == startError:
		k.addFailure(p, t.Reason, t.Message, now)
	}
}

func (k *container) addFailure(p *pod, reason, message string, now Moment) {
	if r := k.run(); k.failures == nil || r != nil && k.failures.first.before(r.began) {
		k.failures = &startFailures{first: now, retry: now.Time.Add(k.longestBackOff(p))}
	}
	k.failures.reason, k.failures.message = reason, message
}

// applyImages keeps, for each image, the first of the readings in a row that had it.
func (n *node) applyImages(r Runtime) {
	images := map[string]Moment{}
	for _, image := range r.Images {
		images[image] = cmp.Or(n.images[image], r.Asked)
	}
	n.images, n.imagesRead = images, r.Asked
}

// expectFailuresToEnd blames the node for a plain pod's failures to start that go on, unless its image may be missing.
func expectFailuresToEnd(c check, p *pod, k *container, since time.Time) {
	n, f := p.node, k.failures
	since = latest(since, f.retry, k.newImage.Time)
	if n.fault.since(f.first) {
		since = latest(since, n.quiet.Add(k.longestBackOff(p)))
	}
	// Until the runtime has been asked for its images, the start is only pending, which has it asked.
	if asked := f.first.Seq <= n.imagesRead.Seq; isPullFailure(f.reason) && (asked || c.pending == nil) {
		if !asked || !n.images[k.image].happened() {
			if c.ended {
				c.notJudged(p, notCreated)
			}
			return
		}
		since = latest(since, n.images[k.image].Time)
	}
	if c.syncOverdue(p, "start-fails", since, Unhurried) {
		c.broken(p, k, "start-fails", "needs nothing that its node lacks, and keeps failing to start, with %s: %s", f.reason, f.message)
	}
}

func isPullFailure(reason string) bool {
	return strings.Contains(reason, "Image") || reason == "RegistryUnavailable" || reason == "SignatureValidationFailed"
}
