// Package agent reaches the inside of a node through the API server alone. A
// privileged pod starts the witness as a transient unit, the agent, and ends.
// From then on it needs neither that pod, the kubelet nor the runtime. An agent
// that hears no heartbeat undoes what its run holds, and leaves.
package agent

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/witness/nodeagent"
)

// scriptTimeout is longer than starting or undoing a change may take.
const scriptTimeout = 150 * time.Second

// Agent is one run's agent on one node.
type Agent struct {
	Base
	Node string
}

// id stands for the node where its name could be too long.
func (a Agent) id() string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(a.Node)))
}

// Run runs a script on the node, as root, and returns what it printed, trimmed.
func (a Agent) Run(ctx context.Context, script string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	out, err := a.ask(ctx, "run", script, args...)
	return strings.TrimSpace(string(out)), err
}

// Leave has the agent undo all that the run still holds, remove its files, and end.
func (a Agent) Leave(ctx context.Context) error {
	// Undoing may take long, but an agent that has left already should not be waited for.
	asking, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	_, err := a.Run(asking, "true")
	if err == nil {
		_, err = a.ask(ctx, nodeagent.Last, "sh leave")
	}
	return err
}

// ask leaves a request, and waits for the answer.
func (a Agent) ask(ctx context.Context, kind, script string, args ...string) ([]byte, error) {
	api, name := a.Client.CoreV1().ConfigMaps(a.Namespace()), kind+"-"+strings.ToLower(rand.Text())
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = api.Delete(ctx, name, metav1.DeleteOptions{}) // One that is left goes with the namespace.
	}()
	request, err := api.Create(ctx, &v1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{nodeagent.AddressLabel: a.id()}},
		BinaryData: map[string][]byte{nodeagent.Script: []byte("set -- " + command.Line(args...) + "\n" + script)},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	changes := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
		o.FieldSelector = "metadata.name=" + name
		return api.Watch(ctx, o)
	}}
	_, err = watchtools.Until(ctx, request.ResourceVersion, changes, func(e watch.Event) (bool, error) {
		request, _ = e.Object.(*v1.ConfigMap)
		return request != nil && request.Data[nodeagent.Status] != "", nil
	})
	if err != nil {
		return nil, fmt.Errorf("its agent did not answer: %w", err)
	}
	out := request.BinaryData[nodeagent.Out]
	if status := request.Data[nodeagent.Status]; status != nodeagent.OK {
		return nil, fmt.Errorf("%s: %s", status, command.Tail(string(out)+string(request.BinaryData[nodeagent.Err])))
	}
	return out, nil
}
