package explore

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// field gives a pod, or one of its containers that keep running, one more thing for the kubelet to act on.
type field struct {
	// since is the first release that has it on by default.
	since string
	set   func(g *generator, p *v1.PodSpec, c *v1.Container)
}

const settings = "settings"

var configMap = scenario.Object{Manifest: &v1.ConfigMap{
	TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: settings}, Data: map[string]string{"KEY": "value"},
}}

func amounts(cpu, memory string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu), v1.ResourceMemory: resource.MustParse(memory)}
}

// fields are drawn one by one. Each is valid beside any other, and without it. A test lists those that are not drawn at all.
var fields = []field{
	{set: (*generator).addVolume},
	{set: (*generator).addVolume},
	{set: func(g *generator, _ *v1.PodSpec, c *v1.Container) { hooksOf(c).PostStart = g.hook() }},
	{set: func(g *generator, _ *v1.PodSpec, c *v1.Container) { hooksOf(c).PreStop = g.hook() }},
	{set: func(g *generator, p *v1.PodSpec, _ *v1.Container) {
		p.ActiveDeadlineSeconds = new(pick[int64](g, 20, 45, 3600))
	}},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		p.ReadinessGates = []v1.PodReadinessGate{{ConditionType: "podproof.io/gate"}}
	}},
	{set: func(_ *generator, _ *v1.PodSpec, c *v1.Container) {
		c.Resources = v1.ResourceRequirements{Requests: amounts("10m", "16Mi"), Limits: amounts("1", "128Mi")}
		c.ResizePolicy = []v1.ContainerResizePolicy{{ResourceName: v1.ResourceMemory, RestartPolicy: v1.NotRequired}}
	}, since: "1.33"},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		if p.Containers[0].Resources.Requests.Cpu().Value() < 2 {
			p.Resources = &v1.ResourceRequirements{Limits: amounts("1", "512Mi")}
		}
	}, since: "1.34"},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		p.DNSPolicy, p.DNSConfig = v1.DNSDefault, &v1.PodDNSConfig{Searches: []string{"example"}}
	}},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		p.Hostname, p.Subdomain, p.HostAliases = "host", "sub", []v1.HostAlias{{IP: "127.0.0.2", Hostnames: []string{"alias"}}}
	}},
	{set: func(g *generator, p *v1.PodSpec, _ *v1.Container) {
		// Each rules out some of the others.
		switch g.IntN(5) {
		case 0:
			p.HostNetwork = len(workload.Ports(&v1.Pod{Spec: *p})) == 0
		case 1:
			p.HostIPC = true
		case 2:
			p.HostPID = true
		case 3:
			p.ShareProcessNamespace = new(true)
		default:
			p.SetHostnameAsFQDN = new(p.Subdomain == "")
		}
	}},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		if !p.HostNetwork && p.SetHostnameAsFQDN == nil {
			p.HostnameOverride = new("other.example")
		}
	}, since: "1.35"},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		p.SecurityContext = &v1.PodSecurityContext{FSGroup: new(int64(2000)), SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault}}
	}},
	{set: func(_ *generator, _ *v1.PodSpec, c *v1.Container) {
		c.SecurityContext = &v1.SecurityContext{ReadOnlyRootFilesystem: new(true)}
	}},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		p.AutomountServiceAccountToken, p.EnableServiceLinks, p.OS = new(false), new(false), &v1.PodOS{Name: v1.Linux}
	}},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		p.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	}},
	{set: func(_ *generator, p *v1.PodSpec, _ *v1.Container) {
		linux := v1.NodeSelectorRequirement{Key: v1.LabelOSStable, Operator: v1.NodeSelectorOpIn, Values: []string{"linux"}}
		p.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{linux}}}},
		}}
	}},
	{set: func(_ *generator, _ *v1.PodSpec, c *v1.Container) {
		c.EnvFrom = []v1.EnvFromSource{{ConfigMapRef: &v1.ConfigMapEnvSource{LocalObjectReference: v1.LocalObjectReference{Name: settings}}}}
		c.Env = []v1.EnvVar{{Name: "IP", ValueFrom: &v1.EnvVarSource{FieldRef: &v1.ObjectFieldSelector{FieldPath: "status.podIP"}}}}
	}},
	{set: func(_ *generator, _ *v1.PodSpec, c *v1.Container) {
		c.Stdin, c.StdinOnce, c.TTY, c.WorkingDir = true, true, true, "/tmp"
	}},
	{set: func(_ *generator, _ *v1.PodSpec, c *v1.Container) {
		c.TerminationMessagePath, c.TerminationMessagePolicy = "/dev/last-words", v1.TerminationMessageFallbackToLogsOnError
	}},
}

func (g *generator) addFields(p *v1.PodSpec) {
	for _, f := range fields {
		// The numbers are drawn on any release, so that the other pods are the same.
		own := &generator{Rand: rand.New(rand.NewPCG(g.Uint64(), 0))}
		if own.chance(12) && (f.since == "" || g.release.AtLeast(f.since)) {
			f.set(own, p, pick(own, keepRunning(p)...))
		}
	}
}

// keepRunning returns the sidecars and the regular containers.
func keepRunning(p *v1.PodSpec) (all []*v1.Container) {
	for i := range p.InitContainers {
		if p.InitContainers[i].RestartPolicy != nil {
			all = append(all, &p.InitContainers[i])
		}
	}
	for i := range p.Containers {
		all = append(all, &p.Containers[i])
	}
	return all
}

func (g *generator) addVolume(p *v1.PodSpec, c *v1.Container) {
	name := fmt.Sprint("volume", len(p.Volumes))
	p.Volumes = append(p.Volumes, v1.Volume{Name: name, VolumeSource: pick(g,
		v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}},
		v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}},
		v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: settings}}},
		v1.VolumeSource{DownwardAPI: &v1.DownwardAPIVolumeSource{Items: []v1.DownwardAPIVolumeFile{{Path: "KEY", FieldRef: &v1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}})})
	c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: name, MountPath: "/" + name, SubPath: pick(g, "", "", "KEY")})
}

func hooksOf(c *v1.Container) *v1.Lifecycle {
	c.Lifecycle = cmp.Or(c.Lifecycle, &v1.Lifecycle{})
	return c.Lifecycle
}

func (g *generator) hook() *v1.LifecycleHandler {
	return &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: pick(g, []string{"true"}, []string{"true"}, []string{"sleep", "3"}, []string{"false"})}}
}
