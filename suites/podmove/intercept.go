package podmove

import (
	"errors"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/podproof/podproof/framework"
)

var errCutOff = errors.New("the spec cut this request off")

// intercept returns a client for the real cluster whose requests first pass
// through check, one at a time, and go no further if it returns an error.
func intercept(r *framework.Run, check func(*http.Request) error) kubernetes.Interface {
	config := rest.CopyConfig(r.Config)
	var mu sync.Mutex
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			mu.Lock()
			err := check(request)
			mu.Unlock()
			if err != nil {
				return nil, err
			}
			return next.RoundTrip(request)
		})
	})
	return kubernetes.NewForConfigOrDie(config)
}
