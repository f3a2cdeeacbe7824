// Package driver is the witness as a CSI driver, a device plugin and a DRA
// driver. Each speaks to a kubelet as a real one does, and journals its calls.
// None keeps anything in memory, so it may be restarted at any time.
package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// Driver is one driver on one node.
type Driver struct {
	Kind, Name, Node string
	// Dir is the folder of the journal.
	Dir, KubeletRoot string
}

// Serve returns only if it fails.
func (d Driver) Serve() error {
	switch d.Kind {
	case protocol.CSI:
		return d.serveCSI()
	case protocol.DevicePlugin:
		return d.serveDevices()
	case protocol.DRA:
		return d.serveDRA()
	}
	return fmt.Errorf("there is no driver of the kind %q", d.Kind)
}

// answer does the work of a call, unless a spec has it refused, and journals the outcome before the kubelet hears it.
func (d Driver) answer(ctx context.Context, call protocol.Call, work func() error) error {
	refused, err := d.lists(protocol.RefusalsFile, call.Method) || d.lists(protocol.RefusalsFile, protocol.About(call.Method, call.Object)), errors.New("the spec has this call fail")
	if !refused {
		err = work()
	}
	if call.Driver = d.Kind; err != nil {
		call.Error = err.Error()
	}
	err = errors.Join(err, call.Journal(d.Dir))
	if refused && d.lists(protocol.HangsFile, call.Object) {
		<-ctx.Done()
	}
	return err
}

func (d Driver) lists(file, word string) bool {
	words, _ := os.ReadFile(filepath.Join(d.Dir, d.Name+file)) // It is absent until a spec writes it.
	return slices.Contains(strings.Fields(string(words)), word)
}

func listen(socket string) (net.Listener, error) {
	if err := os.RemoveAll(socket); err != nil {
		return nil, err
	}
	return net.Listen("unix", socket)
}

// registrar tells a kubelet what it has found in its folder of plugins.
type registrar struct {
	registration.UnimplementedRegistrationServer
	Driver
	pluginType string
	versions   []string
}

func (r registrar) serve(server *grpc.Server) error {
	registration.RegisterRegistrationServer(server, r)
	listener, err := listen(filepath.Join(r.KubeletRoot, "plugins_registry", r.Name+".sock"))
	if err != nil {
		return err
	}
	return server.Serve(listener)
}

func (r registrar) GetInfo(ctx context.Context, _ *registration.InfoRequest) (*registration.PluginInfo, error) {
	info := &registration.PluginInfo{Type: r.pluginType, Name: r.Name, SupportedVersions: r.versions}
	return info, r.answer(ctx, protocol.Call{Method: protocol.GetInfo}, func() error { return nil })
}

func (r registrar) NotifyRegistrationStatus(ctx context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, r.answer(ctx, protocol.Call{Method: protocol.Registered}, func() error {
		if !status.PluginRegistered {
			return errors.New("the kubelet says: " + status.Error)
		}
		return nil
	})
}
