package framework

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
)

// Attach sends a line to a container's standard input, and returns the first bytes of its output from then on, as many as it sent. It needs history.Disposable.
func (r *Run) Attach(ctx context.Context, pod, container, line string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scaled(outcomeTimeout))
	defer cancel()
	options := &v1.PodAttachOptions{Container: container, Stdin: true, Stdout: true}
	// The end of the input would end the stream.
	open, keeper := io.Pipe()
	defer func() { _ = keeper.Close() }()
	output, stdout := io.Pipe()
	defer func() { _ = output.Close() }()
	go func() {
		stdout.CloseWithError(r.stream(ctx, pod, "attach", options, remotecommand.StreamOptions{Stdin: io.MultiReader(strings.NewReader(line), open), Stdout: stdout}))
	}()
	echoed := make([]byte, len(line))
	_, err := io.ReadFull(output, echoed)
	return string(echoed), err
}

func (r *Run) stream(ctx context.Context, pod, subresource string, options runtime.Object, streams remotecommand.StreamOptions) error {
	address := r.Client.CoreV1().RESTClient().Post().Namespace(r.Namespace).Resource("pods").Name(pod).SubResource(subresource).VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewSPDYExecutor(r.Config, http.MethodPost, address)
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}

// GetForwarded fetches a path from a pod's port, as through kubectl port-forward. It needs history.Disposable.
func (r *Run) GetForwarded(ctx context.Context, pod string, port int, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scaled(outcomeTimeout))
	defer cancel()
	transport, upgrader, err := spdy.RoundTripperFor(r.Config)
	if err != nil {
		return "", err
	}
	address := r.Client.CoreV1().RESTClient().Post().Namespace(r.Namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	dialer, ready := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, address), make(chan struct{})
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{fmt.Sprint("0:", port)}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	ended := make(chan error, 1)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
	case err := <-ended:
		return "", fmt.Errorf("forwarding ended: %w", err)
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint("http://127.0.0.1:", ports[0].Local, path), nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
