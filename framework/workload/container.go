package workload

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework/history"
)

var (
	//go:embed container.sh
	containerScript string
	//go:embed probe.sh
	probeScript string
)

// Main is the name of a pod's first regular container.
const Main = "main"

// Waits stands, in Runs, for a run that lasts until it is told to exit.
const Waits = -1

// Answer is what a probe says.
type Answer string

// The answers.
const (
	Pass Answer = "pass"
	Fail Answer = "fail"
)

// Option shapes a container.
type Option func(*v1.Container)

func newContainer(name string, options []Option) v1.Container {
	c := v1.Container{Name: name}
	Journaling(&c, options...)
	return c
}

// Journaling replaces the image and the program of a named container with those of this package.
func Journaling(c *v1.Container, options ...Option) {
	c.Image, c.ImagePullPolicy, c.Command, c.Args = "", v1.PullIfNotPresent, shell(containerScript), nil
	c.Env = append(c.Env,
		v1.EnvVar{Name: "POD", ValueFrom: &v1.EnvVarSource{FieldRef: &v1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
		v1.EnvVar{Name: "CONTAINER", Value: c.Name})
	c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: volume, MountPath: "/podproof"})
	Runs(Waits)(c)
	for _, option := range options {
		option(c)
	}
}

// Journals reports whether a container is one of this package.
func Journals(c *v1.Container) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == volume && m.MountPath == "/podproof" })
}

// shell returns a command that runs a script. Comments are dropped, because
// the script is part of every recorded pod.
func shell(script string, args ...string) []string {
	lines := slices.DeleteFunc(strings.Split(script, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	return append([]string{"sh", "-c", strings.Join(lines, "\n"), "sh"}, args...)
}

func setEnv(c *v1.Container, name, value string) {
	c.Env = append(slices.DeleteFunc(c.Env, func(e v1.EnvVar) bool { return e.Name == name }), v1.EnvVar{Name: name, Value: value})
}

// Runs gives each run of the container an exit code, or Waits. The last one
// stands for all later runs.
func Runs(codes ...int) Option {
	return func(c *v1.Container) { setEnv(c, "RUNS", strings.Trim(fmt.Sprint(codes), "[]")) }
}

// Lingers makes the container outlive SIGTERM, with its readiness probe failing.
func Lingers() Option {
	return func(c *v1.Container) { setEnv(c, "LINGER", "yes") }
}

// Probe adds a probe that journals each of its runs. kind is one of the probe
// deeds of package history.
func Probe(kind history.Deed, answer Answer) Option {
	return ProbeWith(kind, ProbeHandler(kind, answer))
}

// ProbeHandler is the action of Probe.
func ProbeHandler(kind history.Deed, answer Answer) v1.ProbeHandler {
	return v1.ProbeHandler{Exec: &v1.ExecAction{Command: shell(probeScript, string(kind), string(answer))}}
}

// ProbeTimeoutSeconds is long so that a busy machine cannot fail a probe.
const ProbeTimeoutSeconds = 60

// ProbeWith adds a probe that runs every second. One failure counts, except
// that a startup probe never gives up.
func ProbeWith(kind history.Deed, handler v1.ProbeHandler) Option {
	return func(c *v1.Container) {
		probe := &v1.Probe{ProbeHandler: handler, PeriodSeconds: 1, TimeoutSeconds: ProbeTimeoutSeconds, FailureThreshold: 1}
		switch kind {
		case history.StartupProbe:
			probe.FailureThreshold = 100000
			c.StartupProbe = probe
		case history.ReadinessProbe:
			c.ReadinessProbe = probe
		case history.LivenessProbe:
			c.LivenessProbe = probe
		default:
			panic(fmt.Sprintf("%q is not a kind of probe", kind))
		}
	}
}

// HostPort claims a TCP port on every address of the node.
func HostPort(port int32) Option {
	return HostPortOn("", port, v1.ProtocolTCP)
}

// HostPortOn claims a port on one address of the node.
func HostPortOn(ip string, port int32, protocol v1.Protocol) Option {
	return func(c *v1.Container) {
		c.Ports = append(c.Ports, v1.ContainerPort{HostIP: ip, HostPort: port, ContainerPort: port, Protocol: protocol})
	}
}

// Requests sets the container's requests.
func Requests(resources v1.ResourceList) Option {
	return func(c *v1.Container) { c.Resources.Requests = resources }
}

// Limits sets the container's limits.
func Limits(resources v1.ResourceList) Option {
	return func(c *v1.Container) { c.Resources.Limits = resources }
}
