package scenario

import (
	"cmp"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// OwnPrefix begins the names of the pods that podproof adds to a scenario's.
const OwnPrefix = protocol.OwnPrefix

// Find returns the first object of a kind and name.
func (s Scenario) Find(kind, name string) (Object, bool) {
	for _, o := range s.AllObjects() {
		if o.GetName() == name && o.Kind() == kind {
			return o, true
		}
	}
	return Object{}, false
}

// index is for many look-ups. Of objects that had one name after each other, it holds the last.
type index map[objectKey]Object

type objectKey struct{ kind, name string }

func (o Object) key() objectKey { return objectKey{o.Kind(), o.GetName()} }

func newIndex(objects []Object) index {
	all := index{}
	for _, o := range objects {
		all[o.key()] = o
	}
	return all
}

// checkReferences refuses what would only show as a pod that never starts.
func (in *Input) checkReferences() error {
	all, atStart := newIndex(in.AllObjects()), len(in.Objects)
	seen, deleted := map[objectKey]bool{}, map[objectKey]bool{}
	for _, step := range in.Steps {
		if step.Delete != nil {
			deleted[objectKey{cmp.Or(step.Delete.Kind, "Pod"), step.Delete.Name}] = true
		}
	}
	for i, o := range in.AllObjects() {
		source := in.sources[o.Manifest]
		if seen[o.key()] && (i < atStart || !deleted[o.key()]) {
			return source.At("metadata.name").Errorf("there is already a %s named %q, and all go into one namespace", o.Kind(), o.GetName())
		}
		seen[o.key()] = true
		spec, path := o.PodSpec()
		if spec == nil {
			continue
		}
		if strings.HasPrefix(o.GetName(), OwnPrefix) {
			return source.At("metadata.name").Errorf("names that begin with %s are podproof's own", OwnPrefix)
		}
		if !in.provideClass(spec, all) {
			return source.At(path+".priorityClassName").Errorf("no file has the PriorityClass %q", spec.PriorityClassName)
		}
		for _, r := range dependencies(o) {
			_, found := all[objectKey{r.kind, r.name}]
			switch {
			case found, r.optional != nil && *r.optional, r.name == "kube-root-ca.crt":
			case r.kind == "ConfigMap":
				return source.At(r.path).Errorf("no file has the ConfigMap %q", r.name)
			default:
				return source.At(r.path).Errorf("it needs the %s %q, and that kind cannot be tried; use a ConfigMap or an emptyDir", r.kind, r.name)
			}
		}
	}
	return nil
}

// provideClass reports whether a pod's class is at hand. A pod that was read
// from a cluster has its class's value, which is enough to make one.
func (in *Input) provideClass(spec *v1.PodSpec, all index) bool {
	if spec.PriorityClassName == "" && spec.Priority != nil && *spec.Priority != 0 {
		spec.PriorityClassName = fmt.Sprint("priority", *spec.Priority)
	}
	name := spec.PriorityClassName
	_, found := all[objectKey{"PriorityClass", name}]
	found = found || name == "" || name == "system-node-critical" || name == "system-cluster-critical"
	if !found && spec.Priority != nil {
		class := NewClass(name, *spec.Priority)
		in.Objects, found = append(in.Objects, class), true
		all[class.key()] = class
	}
	spec.Priority, spec.PreemptionPolicy = nil, nil
	return found
}

// NewClass returns a PriorityClass.
func NewClass(name string, value int32) Object {
	return Object{&schedulingv1.PriorityClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: schedulingv1.SchemeGroupVersion.String(), Kind: "PriorityClass"},
		ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value,
	}}
}

type dependency struct {
	path, kind, name string
	optional         *bool
}

func dependencies(o Object) (all []dependency) {
	spec, path := o.PodSpec()
	for i, v := range spec.Volumes {
		switch at := fmt.Sprintf("%s.volumes[%d]", path, i); {
		case v.ConfigMap != nil:
			all = append(all, dependency{at, "ConfigMap", v.ConfigMap.Name, v.ConfigMap.Optional})
		case v.Secret != nil:
			all = append(all, dependency{at, "Secret", v.Secret.SecretName, v.Secret.Optional})
		case v.PersistentVolumeClaim != nil:
			all = append(all, dependency{at, "PersistentVolumeClaim", v.PersistentVolumeClaim.ClaimName, nil})
		case v.Projected != nil:
			for _, source := range v.Projected.Sources {
				if r := source.ConfigMap; r != nil {
					all = append(all, dependency{at, "ConfigMap", r.Name, r.Optional})
				} else if r := source.Secret; r != nil {
					all = append(all, dependency{at, "Secret", r.Name, r.Optional})
				}
			}
		}
	}
	for _, c := range o.Containers() {
		for i, from := range c.EnvFrom {
			at := fmt.Sprintf("%s.envFrom[%d]", c.Path, i)
			if r := from.ConfigMapRef; r != nil {
				all = append(all, dependency{at, "ConfigMap", r.Name, r.Optional})
			} else if r := from.SecretRef; r != nil {
				all = append(all, dependency{at, "Secret", r.Name, r.Optional})
			}
		}
		for i, env := range c.Env {
			switch at, from := fmt.Sprintf("%s.env[%d]", c.Path, i), env.ValueFrom; {
			case from == nil:
			case from.ConfigMapKeyRef != nil:
				all = append(all, dependency{at, "ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional})
			case from.SecretKeyRef != nil:
				all = append(all, dependency{at, "Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Optional})
			}
		}
	}
	return all
}
