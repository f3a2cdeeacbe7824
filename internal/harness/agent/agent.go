// Package agent reaches the inside of a node through the API server alone. A
// privileged pod starts the agent as a transient unit and ends; from then on it
// needs neither that pod, the kubelet nor the runtime. An agent that hears no
// heartbeat undoes what its run holds, and leaves.
package agent

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podproof/podproof/internal/base/command"
)

const (
	// addressLabel says which agent a ConfigMap is for. The answer takes it off.
	addressLabel = "podproof.io/agent"
	// scriptTimeout is longer than starting or undoing a change may take.
	scriptTimeout = 150 * time.Second
)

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
		_, err = a.ask(ctx, "leave", "sh leave")
	}
	return err
}

// ask leaves a request, and waits for the answer.
func (a Agent) ask(ctx context.Context, kind, script string, args ...string) ([]byte, error) {
	return a.askAs(ctx, requestName(kind), script, args...)
}

func requestName(kind string) string {
	return kind + "-" + strings.ToLower(rand.Text())
}

// discard deletes a ConfigMap, even after ctx has ended.
func (a Agent) discard(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = a.Client.CoreV1().ConfigMaps(a.Namespace()).Delete(ctx, name, metav1.DeleteOptions{}) // One that is left goes with the namespace.
}

func (a Agent) askAs(ctx context.Context, name, script string, args ...string) ([]byte, error) {
	setArgs := "set --"
	for _, arg := range args {
		setArgs += " " + command.Quote(arg)
	}
	api := a.Client.CoreV1().ConfigMaps(a.Namespace())
	defer a.discard(ctx, name)
	request, err := api.Create(ctx, &v1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{addressLabel: a.id()}},
		Data:       map[string]string{"request": name + " " + base64.StdEncoding.EncodeToString([]byte(setArgs+"\n"+script))},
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
		return request != nil && request.Data["status"] != "", nil
	})
	if err != nil {
		return nil, fmt.Errorf("its agent did not answer: %w", err)
	}
	if status := request.Data["status"]; status != "0" {
		return nil, fmt.Errorf("exit status %s: %s", status, command.Tail(string(request.BinaryData["out"])+string(request.BinaryData["err"])))
	}
	return request.BinaryData["out"], nil
}
