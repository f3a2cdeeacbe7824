package framework

import (
	"bytes"
	"context"
	"fmt"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/kubernetes"

	"github.com/podproof/podproof/framework/history"
)

// apiServer is asked once in each process: its page of metrics is costly to make.
var apiServer history.Component

func describeAPIServer(ctx context.Context, client kubernetes.Interface) history.Component {
	if apiServer.Version == "" {
		var err error
		apiServer, err = describe(ctx, client, "/metrics")
		Must(err)
	}
	return apiServer
}

// describe asks a component for its version and feature gates.
func describe(ctx context.Context, client kubernetes.Interface, metricsPath string) (history.Component, error) {
	const buildInfo, featureEnabled = "kubernetes_build_info", "kubernetes_feature_enabled"
	samples, err := scrape(ctx, client, metricsPath, buildInfo, featureEnabled)
	if err != nil {
		return history.Component{}, err
	}
	if len(samples[buildInfo].GetMetric()) == 0 {
		return history.Component{}, fmt.Errorf("%s has no %s", metricsPath, buildInfo)
	}
	c := history.Component{Version: label(samples[buildInfo].GetMetric()[0], "git_version"), Gates: map[string]bool{}}
	for _, gate := range samples[featureEnabled].GetMetric() {
		c.Gates[label(gate, "name")] = gate.GetUntyped().GetValue() == 1
	}
	return c, nil
}

// scrape returns the named metrics, untyped. Parsing only their lines saves
// most of the work: the API server's page runs to megabytes.
func scrape(ctx context.Context, client kubernetes.Interface, path string, names ...string) (map[string]*dto.MetricFamily, error) {
	page, err := client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	var wanted bytes.Buffer
	for line := range bytes.Lines(page) {
		for _, name := range names {
			if bytes.HasPrefix(line, []byte(name)) {
				wanted.Write(line)
			}
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(&wanted)
}

func label(metric *dto.Metric, name string) string {
	for _, pair := range metric.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
