package framework

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/recorder"
)

// answering returns the configuration of an API server that has one answer to everything.
func answering(t *testing.T, page string) *rest.Config {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func TestOnlyRequestsToRemoveTheSpecsPodsAreRecorded(t *testing.T) {
	rec, err := recorder.New(io.Discard, history.Header{})
	if err != nil {
		t.Fatal(err)
	}
	r, config, ctx := &Run{Namespace: "spec", recorder: rec}, answering(t, ""), t.Context()
	config.Wrap(r.recordDeletions)
	r.Client = kubernetes.NewForConfigOrDie(config)
	// The answers do not matter: a request is recorded before it is sent.
	_ = r.Pods().Delete(ctx, "deleted", metav1.DeleteOptions{})
	_ = r.Pods().EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "evicted"}})
	_ = r.Pods().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
	_, _ = r.Pods().Get(ctx, "read", metav1.GetOptions{})
	_ = r.Client.CoreV1().Pods("spec-2").Delete(ctx, "elsewhere", metav1.DeleteOptions{})
	_ = r.Client.CoreV1().ConfigMaps("spec").Delete(ctx, "no-pod", metav1.DeleteOptions{})

	h, err := rec.Close(history.End{})
	var got []history.Request
	for record := range h.Records() {
		if record.Request != nil {
			got = append(got, *record.Request)
		}
	}
	if want := []history.Request{{Verb: "delete", Pod: "deleted"}, {Verb: "evict", Pod: "evicted"}, {Verb: "delete"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("it recorded %v with the error %v, want %v", got, err, want)
	}
}

func TestAComponentIsDescribedByItsMetrics(t *testing.T) {
	const gates = `# TYPE kubernetes_feature_enabled gauge
kubernetes_feature_enabled{name="On",stage="BETA"} 1
kubernetes_feature_enabled{name="Off",stage="ALPHA"} 0
`
	client := kubernetes.NewForConfigOrDie(answering(t, gates+`kubernetes_build_info{major="1",git_version="v1.37.2"} 1`+"\n"))
	got, err := describe(t.Context(), client, "/metrics")
	if err != nil || got.Version != "v1.37.2" || !maps.Equal(got.Gates, map[string]bool{"On": true, "Off": false}) {
		t.Errorf("got %+v and %v", got, err)
	}
	_, err = describe(t.Context(), kubernetes.NewForConfigOrDie(answering(t, gates)), "/metrics")
	if err == nil || !strings.Contains(err.Error(), "has no kubernetes_build_info") {
		t.Errorf("with no version it returned %v", err)
	}
}

func TestAKubeletsCountersAreSummed(t *testing.T) {
	const page = `prober_probe_total{container="main",namespace="spec",pod="web",pod_uid="1",probe_type="Readiness",result="failed"} 2
prober_probe_total{container="main",namespace="spec",pod="web",pod_uid="2",probe_type="Readiness",result="failed"} 3
prober_probe_total{container="main",namespace="other",pod="web",pod_uid="3",probe_type="Readiness",result="failed"} 9
rest_client_requests_total{code="200",method="PATCH"} 6
rest_client_requests_total{code="409",method="PATCH"} 1
rest_client_requests_total{code="200",method="GET"} 50
`
	n := &Node{Name: "worker", run: &Run{Namespace: "spec", Client: kubernetes.NewForConfigOrDie(answering(t, page))}}
	if got := n.Probes(t.Context()); !maps.Equal(got, map[string]int{"web/main/Readiness/failed": 5}) {
		t.Errorf("the probes are %v", got)
	}
	if got := n.Patches(t.Context()); got != 7 {
		t.Errorf("it counts %d patches, want 7", got)
	}
}
