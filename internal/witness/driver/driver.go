// Package driver is the witness as a CSI driver, a device plugin and a DRA
// driver. Each speaks to a kubelet as a real one does, and journals its calls.
// None keeps anything in memory, so it may be restarted at any time.
package driver

import (
	"context"
	"encoding/json"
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
func (d Driver) answer(call protocol.Call, work func() error) error {
	err := errors.New("the spec has this call refused")
	refused, _ := os.ReadFile(filepath.Join(d.Dir, d.Name+protocol.RefusalsFile)) // It is absent until a spec refuses one.
	if !slices.Contains(strings.Fields(string(refused)), call.Method) {
		err = work()
	}
	if call.Driver = d.Kind; err != nil {
		call.Error = err.Error()
	}
	return errors.Join(err, d.journal(call))
}

func (d Driver) journal(call protocol.Call) error {
	line, err := json.Marshal(call)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(d.Dir, "journal"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s%s\n", protocol.CallPrefix, line)
	return errors.Join(err, file.Close())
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
	pluginType, version string
}

func (r registrar) serve(server *grpc.Server) error {
	registration.RegisterRegistrationServer(server, r)
	listener, err := listen(filepath.Join(r.KubeletRoot, "plugins_registry", r.Name+".sock"))
	if err != nil {
		return err
	}
	return server.Serve(listener)
}

func (r registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: r.pluginType, Name: r.Name, SupportedVersions: []string{r.version}}, nil
}

func (r registrar) NotifyRegistrationStatus(_ context.Context, status *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, r.journal(protocol.Call{Driver: r.Kind, Method: protocol.Registered, Error: status.Error})
}
