package lifecycle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/reference/internal/ledger"
	"github.com/podproof/podproof/reference/restartpolicy"
)

// podSpec is the part of a pod's spec that rules need. The spec itself is many
// times larger, and would be kept for every pod that ever was.
type podSpec struct {
	NodeName string
	// containers are the init containers, then the others.
	containers     []*containerSpec
	policy         v1.RestartPolicy
	grace          time.Duration
	deadline       *int64
	readinessGates []v1.PodReadinessGate
	hostNetwork    bool
	critical       bool
	claim          ledger.Claim
	// portsWithoutSidecars are those of its regular containers.
	portsWithoutSidecars ledger.Ports
	selector             map[string]string
	affinity             *v1.NodeSelector
	tolerations          []v1.Toleration
	// storageLimit is set when it can be evicted for its own use of the disk.
	storageLimit bool
	// needsOthers is set when it may have to wait for a volume or a device.
	needsOthers bool
	// plain is what isPlain says of it.
	plain bool
	// inMemory names the emptyDirs that a power cut empties.
	inMemory []string
	// ephemeral names its ephemeral containers.
	ephemeral []string
}

type role int

const (
	regular role = iota
	plainInit
	sidecar
)

type containerSpec struct {
	name, image string
	role        role
	journaled   []Action
	podPolicy   v1.RestartPolicy
	ownPolicy   *v1.ContainerRestartPolicy
	ownRules    []v1.ContainerRestartRule
	// resources are all its requests and limits, and size those whose change restarts it.
	resources, size    string
	probes             [probeKinds]*probeSpec
	postStart, preStop *hookSpec
	ownStopSignal      bool
	wantsDevice        bool
}

type hookSpec struct {
	// sleeps is how long it is known to take. If exec is set, that needs an image that has the command.
	sleeps time.Duration
	exec   bool
}

const systemCriticalPriority = 2_000_000_000

func newSpec(spec *v1.PodSpec, sources Sources) *podSpec {
	s := &podSpec{
		NodeName: spec.NodeName, policy: cmp.Or(spec.RestartPolicy, v1.RestartPolicyAlways), deadline: spec.ActiveDeadlineSeconds,
		grace:          seconds(*cmp.Or(spec.TerminationGracePeriodSeconds, new(int64(v1.DefaultTerminationGracePeriodSeconds)))),
		readinessGates: spec.ReadinessGates, hostNetwork: spec.HostNetwork, critical: spec.Priority != nil && *spec.Priority >= systemCriticalPriority,
		claim: ledger.ClaimOf(spec), portsWithoutSidecars: ledger.PortsOf(&v1.PodSpec{HostNetwork: spec.HostNetwork, Containers: spec.Containers}),
		selector: spec.NodeSelector, tolerations: spec.Tolerations, needsOthers: len(spec.ResourceClaims) > 0 || spec.RuntimeClassName != nil,
		plain: isPlain(spec),
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil {
		s.affinity = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	for _, volume := range spec.Volumes {
		switch dir := volume.EmptyDir; {
		case dir != nil:
			s.storageLimit = s.storageLimit || dir.SizeLimit != nil
			if dir.Medium != v1.StorageMediumDefault {
				s.inMemory = append(s.inMemory, volume.Name)
			}
		case volume.HostPath == nil && volume.DownwardAPI == nil && (volume.Projected == nil || !slices.ContainsFunc(volume.Projected.Sources, isToken)):
			s.needsOthers = true
		}
	}
	for _, c := range spec.EphemeralContainers {
		s.ephemeral = append(s.ephemeral, c.Name)
	}
	add := func(containers []v1.Container, as role) {
		for i := range containers {
			c := &containers[i]
			k := newContainerSpec(c, as, s.policy)
			if sources.Journaled != nil {
				k.journaled = sources.Journaled(c)
			}
			_, limited := c.Resources.Limits[v1.ResourceEphemeralStorage]
			s.containers, s.storageLimit = append(s.containers, k), s.storageLimit || limited
		}
	}
	add(spec.InitContainers, plainInit)
	add(spec.Containers, regular)
	return s
}

func isToken(source v1.VolumeProjection) bool { return source.ServiceAccountToken != nil }

func (s podSpec) withoutJournal() *podSpec {
	s.containers = slices.Clone(s.containers)
	for i, k := range s.containers {
		s.containers[i] = new(*k)
		s.containers[i].journaled = nil
	}
	return &s
}

func newContainerSpec(c *v1.Container, as role, policy v1.RestartPolicy) *containerSpec {
	k := &containerSpec{name: c.Name, image: c.Image, role: as, podPolicy: policy, ownPolicy: c.RestartPolicy, ownRules: c.RestartPolicyRules}
	if as == plainInit && c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways {
		k.role = sidecar
	}
	k.wantsDevice = ledger.ClaimOf(&v1.PodSpec{Containers: []v1.Container{{Resources: c.Resources}}}).Amounts.HasExtended()
	k.probes = [...]*probeSpec{startup: newProbeSpec(c.StartupProbe), readiness: newProbeSpec(c.ReadinessProbe), liveness: newProbeSpec(c.LivenessProbe)}
	if l := c.Lifecycle; l != nil {
		k.postStart, k.preStop, k.ownStopSignal = newHookSpec(l.PostStart), newHookSpec(l.PreStop), l.StopSignal != nil
	}
	k.resources = c.Resources.String()
	for _, resize := range c.ResizePolicy {
		if resize.RestartPolicy == v1.RestartContainer {
			request, limit := c.Resources.Requests[resize.ResourceName], c.Resources.Limits[resize.ResourceName]
			k.size += fmt.Sprintf("%s/%s ", &request, &limit)
		}
	}
	return k
}

func newHookSpec(h *v1.LifecycleHandler) *hookSpec {
	switch {
	case h == nil:
		return nil
	case h.Sleep != nil:
		return &hookSpec{sleeps: seconds(h.Sleep.Seconds)}
	case h.Exec != nil:
		if match := sleepCommand.FindStringSubmatch(strings.Join(h.Exec.Command, " ")); match != nil {
			n, _ := strconv.ParseInt(match[1], 10, 64) // The pattern allows nothing else.
			return &hookSpec{sleeps: seconds(n), exec: true}
		}
	}
	return &hookSpec{}
}

var sleepCommand = regexp.MustCompile(`^(?:(?:/bin/)?sh -c )?(?:/bin/)?sleep (\d{1,9})$`)

// takesAtLeast returns how long a hook must take. A container that keeps a journal has podproof's image, which has sleep.
func (k *containerSpec) takesAtLeast(h *hookSpec) time.Duration {
	if h.exec && !k.journals(Start) {
		return 0
	}
	return h.sleeps
}

func (k *containerSpec) journals(a Action) bool { return slices.Contains(k.journaled, a) }

// restartsAfter reports whether its policy starts it again after an exit code.
func (k *containerSpec) restartsAfter(code int32) bool {
	return (k.role != plainInit || code != 0 || k.restartsAllAfter(code)) &&
		restartpolicy.ShouldRestart(v1.PodSpec{RestartPolicy: k.podPolicy}, v1.Container{RestartPolicy: k.ownPolicy, RestartPolicyRules: k.ownRules}, code)
}

// restartsAllAfter reports whether an exit code starts the whole pod again. The first rule to match decides.
func (k *containerSpec) restartsAllAfter(code int32) bool {
	for i, rule := range k.ownRules {
		alone := v1.Container{RestartPolicy: new(v1.ContainerRestartPolicyNever), RestartPolicyRules: k.ownRules[i : i+1]}
		if restartpolicy.ShouldRestart(v1.PodSpec{}, alone, code) {
			return rule.Action == v1.ContainerRestartRuleActionRestartAllContainers
		}
	}
	return false
}

// killedByProbes reports whether it has a probe whose failure stops it.
func (k *containerSpec) killedByProbes() bool {
	return k.probes[startup] != nil || k.probes[liveness] != nil
}
