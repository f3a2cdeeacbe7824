package node

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/witness/protocol"
)

const (
	startProxy = `systemd-run --quiet --collect --unit "$unit" /bin/sh -c 'exec "$@"' sh "$witness" ` + protocol.Proxy + ` "$socket" "$runtime" "$namespace"
await "the proxy listens" test -S "$socket"`
	stopProxy = `! systemctl --quiet is-active "$unit" || systemctl stop "$unit"
rm -f "$socket"`
)

// RuntimeProxy returns the change that runs a proxy for the node's runtime, and the endpoint that a
// kubelet is to call. The proxy journals the calls about a namespace. It needs Prepare, and a node with a Description.
func (w Workloads) RuntimeProxy(namespace string) (change Change, endpoint string) {
	name, q := fmt.Sprintf("%sproxy-%.4x", w.node.Prefix, sha256.Sum256([]byte(w.dir))), command.Quote
	socket := "/run/" + name + ".sock"
	variables := fmt.Sprintf("unit=%s socket=%s runtime=%s namespace=%s %s\n", q(name), q(socket), q(w.node.Description.Socket), q(namespace), w.witness())
	// It must outlast the settings that point the kubelet at it.
	return Change{Name: "proxy", Do: variables + startProxy, Undo: variables + stopProxy, Limit: changeLimit + time.Minute}, "unix://" + socket
}

// SetLacking has the proxy answer these methods, and no others, as a runtime that lacks them would.
func (w Workloads) SetLacking(ctx context.Context, methods ...string) error {
	return w.write(ctx, protocol.LacksFile, methods)
}

// CrashPoints has the proxy hold calls for as long as the fault lasts.
func (w Workloads) CrashPoints(points ...fault.CrashPoint) Fault {
	encoded, _ := json.Marshal(points) // It has only plain values.
	return faultWith(fault.CrashPoints, w.crashDir()+" points="+command.Quote(string(encoded)))
}

// CallFailure fails the calls that CrashPoints holds.
func (w Workloads) CallFailure() Fault { return faultWith(fault.CallFailure, w.crashDir()) }

func (w Workloads) crashDir() string {
	return "dir=" + command.Quote(path.Join(w.dir, protocol.CrashDir))
}

// witness returns the shell variable of that name.
func (w Workloads) witness() string {
	return "witness=" + command.Quote(path.Join(w.dir, protocol.Program))
}

// write replaces a list of words that a driver or the proxy reads.
func (w Workloads) write(ctx context.Context, file string, words []string) error {
	_, err := w.node.Run(ctx, `echo "$2" >"$1.new"; mv "$1.new" "$1"`, path.Join(w.dir, file), strings.Join(words, " "))
	return err
}
