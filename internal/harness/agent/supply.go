package agent

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/internal/witness"
)

const (
	// pieceSize is within the 1 MiB of a ConfigMap.
	pieceSize = 900 << 10
	// An index is a ConfigMap with a witness's SHA-256, and the names of the ConfigMaps that hold it, gzipped.
	sumKey, piecesKey = "sha256", "pieces"
)

// supplying keeps two nodes of one architecture from both storing the witness.
var supplying sync.Mutex

// findWitness returns the node's architecture, and the index of the witness for it.
func (a Agent) findWitness(ctx context.Context) (arch string, index *v1.ConfigMap, err error) {
	node, err := a.Client.CoreV1().Nodes().Get(ctx, a.Node, metav1.GetOptions{})
	if err != nil {
		return "", nil, err
	}
	arch = node.Status.NodeInfo.Architecture
	index, err = a.Client.CoreV1().ConfigMaps(a.Namespace()).Get(ctx, "witness-"+arch, metav1.GetOptions{})
	return arch, index, err
}

// Supply stores the witness for the node's architecture in the base, unless it is there.
func (a Agent) Supply(ctx context.Context) error {
	supplying.Lock()
	defer supplying.Unlock()
	arch, _, err := a.findWitness(ctx)
	if arch == "" || !apierrors.IsNotFound(err) {
		return err
	}
	program, err := witness.Binary(ctx, arch)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(program)
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	index := &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "witness-" + arch}, Data: map[string]string{sumKey: fmt.Sprintf("%x", sha256.Sum256(program))}}
	var objects []*v1.ConfigMap
	for piece := range slices.Chunk(packed.Bytes(), pieceSize) {
		// The launch joins the pieces in the order of their names.
		name := fmt.Sprintf("%s-%03d", index.Name, len(objects))
		objects = append(objects, &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, BinaryData: map[string][]byte{name: piece}})
		index.Data[piecesKey] += name + " "
	}
	// The index is last, so that it never names a piece that is missing.
	for _, object := range append(objects, index) {
		if _, err := a.Client.CoreV1().ConfigMaps(a.Namespace()).Create(ctx, object, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("storing the witness: %w", err)
		}
	}
	return nil
}
