package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	strictjson "sigs.k8s.io/json"

	"github.com/podproof/podproof/internal/base/document"
)

// checkPatch applies a patch to a copy of its object. The pods of a trial must
// stay on its node, with the consent that was asked for them, so it may not move them.
func (k *stepChecker) checkPatch(p *Patch, at document.Node) error {
	if err := k.checkTarget(p.Kind, p.Name, at); err != nil {
		return err
	}
	at = at.At("with")
	if !bytes.HasPrefix(p.With, []byte("{")) {
		return at.Errorf("expected a mapping, the patch")
	}
	if bytes.Contains(p.With, fmt.Appendf(nil, `"image":%q`, ScriptedImage)) {
		return at.Errorf("a patch cannot make a container scripted")
	}
	original, found := k.made[objectKey{cmp.Or(p.Kind, "Pod"), p.Name}]
	if !found {
		return nil // A StatefulSet's pod, which the API server lets no one move.
	}
	if !original.Known() {
		return at.Errorf("%s cannot be patched; delete it, and create another", original)
	}
	if original.Kind() == "Secret" {
		at = at.Secret()
	}
	if err := at.CheckQuantities(original.Manifest); err != nil {
		return err
	}
	before := Object{original.DeepCopyObject().(Manifest)}
	if spec, _ := before.PodSpec(); spec != nil {
		spec.NodeSelector = map[string]string{v1.LabelHostname: "the-trials-node"}
	}
	after, err := patched(before, p.With)
	if err != nil {
		return at.Errorf("%v", err)
	}
	if !equality.Semantic.DeepEqual(placement(before), placement(after)) {
		return at.Errorf("a patch cannot change where pods go: their node, node selector, affinity, tolerations, class or scheduler")
	}
	if changed, is := after.Manifest.(*v1.Service); is && reachesOutside(changed) {
		return at.Errorf("a patch cannot open a Service to the outside of the cluster")
	}
	k.input.patched = append(k.input.patched, after)
	k.input.sources[after.Manifest] = at
	return validate(after, at)
}

func patched(o Object, patch []byte) (Object, error) {
	content, err := json.Marshal(o)
	if err == nil {
		content, err = strategicpatch.StrategicMergePatch(content, patch, o.Manifest)
	}
	if err != nil {
		return Object{}, err
	}
	result := Object{kinds[o.Kind()].empty()}
	unknown, err := strictjson.UnmarshalStrict(content, result.Manifest)
	if err == nil && result.Kind() != o.Kind() {
		err = errors.New("a patch cannot change the kind")
	}
	return result, errors.Join(err, errors.Join(unknown...))
}

func placement(o Object) v1.PodSpec {
	s, _ := o.PodSpec()
	if s == nil {
		return v1.PodSpec{}
	}
	return v1.PodSpec{
		NodeName: s.NodeName, NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations,
		PriorityClassName: s.PriorityClassName, SchedulerName: s.SchedulerName,
	}
}
