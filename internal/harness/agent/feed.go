package agent

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// pieceSize, even in base64, is within the 1 MiB of a ConfigMap.
const pieceSize = 700 << 10

// Feed is Run with standard input. That travels in ConfigMaps of its own, which
// the agent fetches: its shell reads a request one byte at a time.
func (a Agent) Feed(ctx context.Context, input []byte, script string, args ...string) (string, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(input)
	if err := errors.Join(err, packer.Close()); err != nil {
		return "", err
	}
	pieces := slices.Collect(slices.Chunk(packed.Bytes(), pieceSize))
	name := requestName(fmt.Sprint("feed-", len(pieces)))
	for i, content := range pieces {
		piece := &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(name, "-", i)}, BinaryData: map[string][]byte{"piece": content}}
		defer a.discard(ctx, piece.Name)
		if _, err := a.Client.CoreV1().ConfigMaps(a.Namespace()).Create(ctx, piece, metav1.CreateOptions{}); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	out, err := a.askAs(ctx, name, script, args...)
	return strings.TrimSpace(string(out)), err
}
