package framework

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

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

const buildInfo, featureEnabled = "kubernetes_build_info", "kubernetes_feature_enabled"

// describe asks a component for its version and feature gates.
func describe(ctx context.Context, client kubernetes.Interface, metricsPath string) (history.Component, error) {
	samples, err := scrape(ctx, client, metricsPath, buildInfo, featureEnabled)
	c := history.Component{Gates: map[string]bool{}}
	for _, s := range samples {
		if s.Metric[model.MetricNameLabel] == buildInfo {
			c.Version = string(s.Metric["git_version"])
		} else {
			c.Gates[string(s.Metric["name"])] = s.Value == 1
		}
	}
	if err == nil && c.Version == "" {
		err = fmt.Errorf("%s has no %s", metricsPath, buildInfo)
	}
	return c, err
}

// scrape returns the samples of the named metrics. Parsing only their lines saves
// most of the work: the API server's page runs to megabytes.
func scrape(ctx context.Context, client kubernetes.Interface, path string, names ...string) (model.Vector, error) {
	page, err := client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	var wanted bytes.Buffer
	for line := range bytes.Lines(page) {
		if slices.ContainsFunc(names, func(name string) bool {
			return bytes.HasPrefix(line, []byte(name+"{")) || bytes.HasPrefix(line, []byte(name+" "))
		}) {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, err
	}
	return expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
}
