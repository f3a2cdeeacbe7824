package mover

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type patcher[T metav1.Object] interface {
	Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

// apply makes a change to an object, and fails with a conflict if that has changed since it was read. It sends
// only the difference: an update would drop the fields of a newer API server that this client does not know.
func apply[T metav1.Object](ctx context.Context, client patcher[T], read metav1.Object, change func()) error {
	version := read.GetResourceVersion()
	read.SetResourceVersion("") // So that the difference has it.
	before, _ := json.Marshal(read)
	read.SetResourceVersion(version)
	change()
	after, _ := json.Marshal(read)
	data, err := jsonpatch.CreateMergePatch(before, after) // It fails if either could not be written.
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, read.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: "podproof-mover"})
	return err
}
