package mover

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// patch is a JSON merge patch of the few fields that a move changes. An update
// would drop the fields of a newer API server that this client does not know.
type patch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     specPatch     `json:"spec,omitzero"`
}

// metadataPatch removes a label or an annotation whose value is nil.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Finalizers      []string           `json:"finalizers,omitempty"`
}

type specPatch struct {
	Paused   *bool          `json:"paused,omitempty"`
	Template *templatePatch `json:"template,omitempty"`
}

type templatePatch struct {
	Spec struct {
		SchedulerName string `json:"schedulerName"`
	} `json:"spec"`
}

func (p *patch) setScheduler(name string) {
	p.Spec.Template = &templatePatch{}
	p.Spec.Template.Spec.SchedulerName = name
}

type patcher[T metav1.Object] interface {
	Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

// apply patches an object, and fails with a conflict if it has changed since it was read.
func apply[T metav1.Object](ctx context.Context, client patcher[T], read metav1.Object, p patch) error {
	p.Metadata.ResourceVersion = read.GetResourceVersion()
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, read.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: "podproof-mover"})
	return err
}
