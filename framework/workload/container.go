package workload

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

const (
	// mountPath is where a container has its namespace's Dir.
	mountPath = "/podproof"
	program   = mountPath + "/" + protocol.Program
)

// Main is the name of a pod's first regular container.
const Main = "main"

// Waits stands, in Runs, for a run that lasts until it is told to exit.
const Waits = -1

// Option shapes a container.
type Option func(*v1.Container)

func newContainer(name string, options []Option) v1.Container {
	c := v1.Container{Name: name}
	Journaling(&c, options...)
	return c
}

// Journaling replaces the image and the program of a named container with those of this package.
func Journaling(c *v1.Container, options ...Option) {
	c.Image, c.ImagePullPolicy, c.Command, c.Args = "", v1.PullIfNotPresent, []string{program}, nil
	// Other programs have a variable of that name too.
	if len(c.EnvFrom) > 0 || slices.ContainsFunc(c.Env, func(e v1.EnvVar) bool { return e.Name == protocol.ListenEnv }) {
		setEnv(c, protocol.ListenEnv, "")
	}
	c.Env = append(c.Env,
		v1.EnvVar{Name: protocol.PodEnv, ValueFrom: &v1.EnvVarSource{FieldRef: &v1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
		v1.EnvVar{Name: protocol.ContainerEnv, Value: c.Name})
	c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: volume, MountPath: mountPath})
	Runs(Waits)(c)
	for _, option := range options {
		option(c)
	}
}

// Journals reports whether a container is one of this package.
func Journals(c *v1.Container) bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == volume && m.MountPath == mountPath })
}

// getEnv returns the last value of a variable, which is the one that counts.
func getEnv(c *v1.Container, name string) string {
	for i := len(c.Env) - 1; i >= 0; i-- {
		if c.Env[i].Name == name {
			return c.Env[i].Value
		}
	}
	return ""
}

func setEnv(c *v1.Container, name, value string) {
	c.Env = append(slices.DeleteFunc(c.Env, func(e v1.EnvVar) bool { return e.Name == name }), v1.EnvVar{Name: name, Value: value})
}

// Runs gives each run of the container an exit code, or Waits. The last one
// stands for all later runs.
func Runs(codes ...int) Option {
	return func(c *v1.Container) { setEnv(c, protocol.RunsEnv, strings.Trim(fmt.Sprint(codes), "[]")) }
}

// OwnPolicy gives the container a restart policy that outranks its pod's.
func OwnPolicy(policy v1.ContainerRestartPolicy) Option {
	return func(c *v1.Container) { c.RestartPolicy = &policy }
}

// Lingers makes the container outlive SIGTERM, with its readiness probe failing.
func Lingers() Option {
	return func(c *v1.Container) { setEnv(c, protocol.LingerEnv, "yes") }
}

// Fills has Node.Fill write to a file, which takes room wherever that is, in place of memory.
func Fills(file string) Option {
	return func(c *v1.Container) { setEnv(c, protocol.FillEnv, file) }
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
