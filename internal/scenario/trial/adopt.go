package trial

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/scenario"
)

// adopt fits a pod's spec to this namespace and this node.
func (t *trial) adopt(ctx context.Context, o scenario.Object) {
	spec, _ := o.PodSpec()
	if !t.MayMakeAnything {
		for _, name := range keepVolumesInside(spec) {
			t.notice("The volume %q of %s is an emptyDir, since writing outside the run's namespace takes --allow other-objects.", name, o)
		}
	}
	usersOwn := isUsers(o)
	realize(o)
	t.applyDefaultAccount(spec)
	if class, found := t.scenario.Find("PriorityClass", classOf(t.scenario, spec)); found && !strings.HasPrefix(class.GetName(), "system-") {
		spec.PriorityClassName = t.AddPriorityClass(ctx, class.Manifest.(*schedulingv1.PriorityClass))
	}
	if account, _ := t.scenario.Find("ServiceAccount", cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)); account.Manifest != nil && slices.Contains(t.leftOut, account.String()) {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = "", ""
	}
	t.renameKeys(spec)
	pod, written := workload.From(&v1.Pod{Spec: *spec}), workload.Ports(&v1.Pod{Spec: *spec.DeepCopy()})
	bound := isBound(o)
	if _, pinned := spec.NodeSelector[v1.LabelHostname]; pinned || !bound {
		pod.ScheduledTo(t.Node().Name)
	}
	if bound {
		pod.On(t.Node().Name)
	}
	built := t.Build(pod)
	t.MindPreemption(ctx, built)
	*spec = built.Spec
	for i, port := range workload.Ports(built) {
		switch {
		case !usersOwn || i >= len(written) || *port == *written[i]:
		case spec.HostNetwork: // The program listens where it does.
			*port = *written[i]
		default:
			t.notice("%s has the host port %d in place of %d, which others may use.", o, port.HostPort, written[i].HostPort)
		}
	}
}

// applyDefaultAccount gives a pod what the files' own default account would, since every namespace has one already.
func (t *trial) applyDefaultAccount(spec *v1.PodSpec) {
	o, found := t.scenario.Find("ServiceAccount", "default")
	if !found || cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default") != "default" {
		return
	}
	account := o.Manifest.(*v1.ServiceAccount)
	if spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken); len(spec.ImagePullSecrets) == 0 {
		spec.ImagePullSecrets = account.ImagePullSecrets
	}
}

// keepVolumesInside puts an emptyDir in the place of each volume through which a pod would write to the node's own files or to someone's storage.
func keepVolumesInside(spec *v1.PodSpec) (replaced []string) {
	for i, v := range spec.Volumes {
		written := v.HostPath != nil && strings.HasSuffix(string(ptr.Deref(v.HostPath.Type, "")), "OrCreate")
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			written = written || slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == v.Name && !m.ReadOnly })
		}
		others := v.VolumeSource
		others.EmptyDir, others.ConfigMap, others.Secret, others.Projected, others.DownwardAPI = nil, nil, nil, nil, nil
		others.PersistentVolumeClaim, others.Ephemeral, others.Image, others.CSI = nil, nil, nil, nil
		if written && others != (v1.VolumeSource{}) {
			spec.Volumes[i].VolumeSource, replaced = v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}, append(replaced, v.Name)
		}
	}
	return replaced
}

// isBound reports whether an object is a pod that goes past the scheduler. Only the scheduler has a volume made for a claim.
func isBound(o scenario.Object) bool {
	return o.Pod() != nil && !slices.ContainsFunc(o.Pod().Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// classOf returns the class that a pod names, or else the scenario's default, or "".
func classOf(s scenario.Scenario, spec *v1.PodSpec) string {
	for _, o := range s.Objects {
		if class, ok := o.Manifest.(*schedulingv1.PriorityClass); ok && class.GlobalDefault && spec.PriorityClassName == "" {
			return class.Name
		}
	}
	return spec.PriorityClassName
}

// renameKeys gives the labels and taints that steps set the keys that they have on the node.
func (t *trial) renameKeys(spec *v1.PodSpec) {
	rename := func(key string) string {
		if slices.ContainsFunc(t.scenario.Steps, func(s scenario.Step) bool {
			_, labelled := s.Label[key]
			return labelled || s.Taint != nil && s.Taint.Key == key
		}) {
			return t.Node().Key(key)
		}
		return key
	}
	selector := map[string]string{}
	for key, value := range spec.NodeSelector {
		selector[rename(key)] = value
	}
	spec.NodeSelector = selector
	for i := range spec.Tolerations {
		spec.Tolerations[i].Key = rename(spec.Tolerations[i].Key)
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for i := range term.MatchExpressions {
				term.MatchExpressions[i].Key = rename(term.MatchExpressions[i].Key)
			}
		}
	}
}

// realize turns the scripted containers into the witness.
func realize(o scenario.Object) {
	spec, _ := o.PodSpec()
	for i, c := range o.Containers() {
		if c.Image == scenario.ScriptedImage {
			isSidecar := c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways
			scenario.Realize(c.Container, i < len(spec.InitContainers) && !isSidecar)
		}
	}
}
