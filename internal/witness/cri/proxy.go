package cri

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// message is any message of CRI. It keeps every field as an unknown one, and so passes on those of a newer release too.
type message = emptypb.Empty

// proxy stands between a kubelet and its runtime.
type proxy struct {
	runtime  *grpc.ClientConn
	subjects subjects
	points   crashPoints
	// dir is the folder of the journal, which has only the pods of namespace.
	dir, namespace string
}

// Proxy serves CRI at a socket, and passes each call on to the runtime. It journals the calls
// about the pods of a namespace, and any other that fails or is held. It returns only if it fails.
func Proxy(socket, endpoint, dir, namespace string) error {
	// The kubelet must find the runtime back as soon as it is.
	soon := backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1, MaxDelay: 50 * time.Millisecond}
	runtime, err := Connect(endpoint, grpc.WithConnectParams(grpc.ConnectParams{Backoff: soon, MinConnectTimeout: 5 * time.Second}))
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	p := &proxy{runtime: runtime, dir: dir, namespace: namespace}
	p.subjects.client, p.points.dir = runtimeapi.NewRuntimeServiceClient(runtime), filepath.Join(dir, protocol.CrashDir)
	return grpc.NewServer(grpc.UnknownServiceHandler(p.serve), grpc.MaxRecvMsgSize(maxAnswer)).Serve(listener)
}

// serve takes one call. In CRI each has one request, and some have many replies.
func (p *proxy) serve(_ any, kubelet grpc.ServerStream) error {
	ctx, request := kubelet.Context(), &message{}
	if err := kubelet.RecvMsg(request); err != nil {
		return err
	}
	fullMethod, _ := grpc.MethodFromServerStream(kubelet)
	call := protocol.Call{Driver: protocol.CRI, Method: path.Base(fullMethod)}
	about := p.subjects.of(ctx, call.Method, request)
	if about.namespace != "" && about.namespace != p.namespace {
		return p.forward(kubelet, fullMethod, request, func() error { return nil })
	}
	call.Pod, call.PodUID, call.Object = about.pod, about.uid, about.container
	if stop := (&runtimeapi.StopContainerRequest{}); call.Method == "StopContainer" && proto.Unmarshal(request.ProtoReflect().GetUnknown(), stop) == nil {
		call.GraceSeconds = stop.Timeout
	}

	err := p.lacks(call.Method)
	if err == nil {
		err = p.hold(ctx, call, protocol.Before)
	}
	if err == nil {
		err = p.forward(kubelet, fullMethod, request, func() error { return p.hold(ctx, call, protocol.After) })
	}
	if err != nil {
		call.Error = status.Code(err).String() + ": " + status.Convert(err).Message()
	}
	// The kubelet's polls of the whole node would swamp the journal, and the error of one may name other people's things.
	if call.Pod == "" && err != nil {
		call.Error = status.Code(err).String()
	} else if call.Pod == "" {
		return nil
	}
	_ = call.Journal(p.dir) // The journal goes before the proxy does.
	return err
}

// forward calls answered once the runtime has given its first reply, or an error.
func (p *proxy) forward(kubelet grpc.ServerStream, fullMethod string, request *message, answered func() error) error {
	runtime, err := p.runtime.NewStream(kubelet.Context(), &grpc.StreamDesc{ServerStreams: true}, fullMethod)
	if err != nil {
		return err
	}
	if err := runtime.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	_ = runtime.CloseSend() // RecvMsg has the error.
	reply := &message{}
	err = runtime.RecvMsg(reply)
	if lost := answered(); lost != nil {
		return lost
	}
	for ; err == nil; err = runtime.RecvMsg(reply) {
		if err := kubelet.SendMsg(reply); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *proxy) lacks(method string) error {
	methods, _ := os.ReadFile(filepath.Join(p.dir, protocol.LacksFile)) // It is absent until a spec writes it.
	if slices.Contains(strings.Fields(string(methods)), method) {
		return status.Error(codes.Unimplemented, "the spec has the runtime lack this call")
	}
	return nil
}

// hold returns at once unless the call is at a crash point.
func (p *proxy) hold(ctx context.Context, call protocol.Call, place string) error {
	held, reached := p.points.reach(call, place)
	if !reached {
		return nil
	}
	call.Held = place
	if err := call.Journal(p.dir); err != nil {
		return err
	}
	return p.points.wait(ctx, held)
}
