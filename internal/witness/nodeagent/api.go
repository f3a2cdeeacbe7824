package nodeagent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// callTimeout bounds a call with its look-up. It is twice as long as a watch lasts.
const callTimeout = 20 * time.Second

// errRefused is an answer of the API server's that trying again would not change.
var errRefused = errors.New("refused")

// api calls the API server.
type api struct {
	Settings
	client http.Client
	// address is where the server was last found. It spares each call a slow name server.
	address atomic.Value
}

func newAPI(s Settings) *api {
	a, roots := &api{Settings: s}, x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.CA))
	a.address.Store(s.Address)
	// A fault may break a connection in silence, so none is used twice.
	a.client = http.Client{Timeout: callTimeout, Transport: &http.Transport{
		DialContext: a.dial, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, DisableCompression: true,
	}}
	return a
}

func (a *api) dial(ctx context.Context, network, named string) (net.Conn, error) {
	address, dialer := a.address.Load().(string), net.Dialer{Timeout: callTimeout}
	if address != "" {
		dialer.Timeout /= 4 // Waiting for an address that is gone leaves less time to find the new one.
	}
	connection, err := dialer.DialContext(ctx, network, cmp.Or(address, named))
	if err == nil {
		a.address.CompareAndSwap("", connection.RemoteAddr().String())
	}
	return connection, err
}

// call sends a merge patch, or with none a GET, and has read take the reply.
func (a *api) call(ctx context.Context, path string, patch []byte, read func(*json.Decoder) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.Server+path, bytes.NewReader(patch))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+a.Token)
	if patch != nil {
		request.Method = http.MethodPatch
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusConflict || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return fmt.Errorf("%s: %s", request.URL, response.Status)
	case code != http.StatusOK:
		return fmt.Errorf("%s %w: %s", request.URL, errRefused, response.Status)
	case read == nil:
		return nil
	}
	return read(json.NewDecoder(response.Body))
}

// retry tries once a second, until it succeeds or is refused, or ctx ends.
func retry(ctx context.Context, try func() error) error {
	for {
		if err := try(); err == nil || errors.Is(err, errRefused) || !pause(ctx) {
			return err
		}
	}
}

// pause spares a server that is failing, and reports whether ctx is still live.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
	return ctx.Err() == nil
}

// Connect completes the settings with the first of the servers that answers.
func Connect(ctx context.Context, s Settings, servers ...string) (Settings, error) {
	var failures error
	for _, server := range servers {
		s.Server = strings.TrimSuffix(server, "/")
		a := newAPI(s)
		err := a.call(ctx, "/version", nil, nil)
		if err == nil {
			s.Address = a.address.Load().(string)
			return s, nil
		}
		failures = errors.Join(failures, err)
	}
	return s, fmt.Errorf("it cannot reach the API server: %w", failures)
}
