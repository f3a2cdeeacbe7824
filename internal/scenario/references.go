package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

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

// dropRepeats keeps one of the objects that several files or namespaces have alike. Of others with one name, it keeps the first if a pod can start without them.
func (in *Input) dropRepeats() {
	seen := index{}
	in.Objects = slices.DeleteFunc(in.Objects, func(o Object) bool {
		earlier, found := seen[o.key()]
		if !found || o.Containers() != nil {
			seen[o.key()] = o
			return false
		}
		moved := o.DeepCopyObject().(Manifest)
		if moved.SetNamespace(earlier.GetNamespace()); equality.Semantic.DeepEqual(earlier.Manifest, moved) {
			return true
		}
		dispensable := o.GetNamespace() != earlier.GetNamespace() && (!o.Known() || o.Kind() == "ServiceAccount")
		if dispensable {
			in.notice("Left out %s of the namespace %q: another has its name, and all go into one namespace.", o, o.GetNamespace())
		}
		return dispensable
	})
}

// checkReferences refuses what would only show as a pod that never starts.
func (in *Input) checkReferences() error {
	in.dropRepeats()
	all, atStart := newIndex(in.AllObjects()), len(in.Objects)
	seen, deleted := map[objectKey]bool{}, map[objectKey]bool{}
	for _, step := range in.Steps {
		if step.Delete != nil {
			deleted[objectKey{cmp.Or(step.Delete.Kind, "Pod"), step.Delete.Name}] = true
		}
		if step.StaticPod != nil { // A second manifest replaces the first.
			deleted[step.StaticPod.key()] = true
		}
	}
	var errs []error
	for i, o := range in.AllObjects() {
		source := in.sources[o.Manifest]
		if seen[o.key()] && (i < atStart || !deleted[o.key()]) {
			errs = append(errs, source.At("metadata.name").Errorf("there is already a %s named %q, and all go into one namespace", o.Kind(), o.GetName()))
		}
		if seen[o.key()] = true; o.Containers() != nil {
			errs = append(errs, in.checkPodReferences(o, all))
		}
	}
	return errors.Join(errs...)
}

func (in *Input) checkPodReferences(o Object, all index) (errs error) {
	source := in.sources[o.Manifest]
	spec, path := o.PodSpec()
	if strings.HasPrefix(o.GetName(), OwnPrefix) {
		errs = source.At("metadata.name").Errorf("names that begin with %s are podproof's own", OwnPrefix)
	}
	if !in.provideClass(spec, all) {
		errs = errors.Join(errs, source.At(path+".priorityClassName").Errorf("no file has the PriorityClass %q", spec.PriorityClassName))
	}
	in.provideAccount(cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"), all)
	for _, r := range dependencies(o) {
		if _, found := all[objectKey{r.kind, r.name}]; !found && !ptr.Deref(r.optional, false) && r.name != "kube-root-ca.crt" {
			errs = errors.Join(errs, source.At(r.path).Errorf("no file has the %s %q", r.kind, r.name))
		}
	}
	for _, c := range o.Containers() {
		for _, env := range c.Env {
			in.checkKey(o, env.ValueFrom, all)
		}
	}
	return errs
}

// checkKey gives only a notice, since a step may add the key.
func (in *Input) checkKey(o Object, from *v1.EnvVarSource, all index) {
	switch {
	case from == nil:
	case from.SecretKeyRef != nil && !ptr.Deref(from.SecretKeyRef.Optional, false):
		r := from.SecretKeyRef
		if s, is := all[objectKey{"Secret", r.Name}].Manifest.(*v1.Secret); is && !sets.KeySet(s.Data).Union(sets.KeySet(s.StringData)).Has(r.Key) {
			in.notice("%s needs the key %q, which the Secret %q does not have.", o, r.Key, r.Name)
		}
	case from.ConfigMapKeyRef != nil && !ptr.Deref(from.ConfigMapKeyRef.Optional, false):
		r := from.ConfigMapKeyRef
		if m, is := all[objectKey{"ConfigMap", r.Name}].Manifest.(*v1.ConfigMap); is && !sets.KeySet(m.Data).Has(r.Key) {
			in.notice("%s needs the key %q, which the ConfigMap %q does not have.", o, r.Key, r.Name)
		}
	}
}

func (in *Input) provideAccount(name string, all index) {
	account := Object{&v1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: metav1.ObjectMeta{Name: name}}}
	if _, found := all[account.key()]; !found && name != "default" {
		in.Objects, all[account.key()] = append(in.Objects, account), account
		in.notice("No file has %s, so podproof makes one.", account)
	}
}

// overridden reports whether a claim template takes the place of a volume.
func overridden(o Object, volume string) bool {
	set, is := o.Manifest.(*appsv1.StatefulSet)
	return is && slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(c v1.PersistentVolumeClaim) bool { return c.Name == volume })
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
		case overridden(o, v.Name):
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
