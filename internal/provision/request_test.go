package provision

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/host"
)

func TestASignalWhileResolvingIsNoBadFlag(t *testing.T) {
	// This checkout tells its version only through git.
	checkout := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(checkout, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module k8s.io/kubernetes\n")
	write(".git", "")
	t.Setenv("PATH", checkout+string(os.PathListSeparator)+os.Getenv("PATH"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	o := Options{Kubernetes: checkout}

	write("git", "#!/bin/sh\necho v1.36.3\n")
	if r, err := o.Resolve(ctx, nil, 1); err != nil || r.Source.Version != "v1.36.3" {
		t.Errorf("got %v, want a request for v1.36.3, which goes on to write a report", err)
	}
	write("git", "#!/bin/sh\nexec sleep 60\n")
	if _, err := o.Resolve(ctx, nil, 1); !errors.Is(err, context.Canceled) || usage.Is(err) {
		t.Errorf("with a git that hangs, got %v, want the signal as the cause", err)
	}
}

func TestWorkersFitTheSelectionAndTheHost(t *testing.T) {
	ubuntu := host.Inotify{Instances: 128, CgroupV2: true}
	for _, tc := range []struct {
		name           string
		options        Options
		wanted, needed int
		limit          host.Inotify
		want           int
		warns          bool
	}{
		{"no known limit", Options{}, 60, 2, host.Inotify{}, 12, false},
		{"one spec", Options{}, 1, 1, ubuntu, 1, false},
		{"Ubuntu's limit", Options{}, 60, 2, ubuntu, 2, true},
		{"the same on cgroup v1", Options{}, 60, 2, host.Inotify{Instances: 128}, 4, true},
		{"never fewer than a spec needs", Options{}, 60, 2, host.Inotify{Instances: 50}, 2, true},
		{"a kept cluster can run any spec", Options{Keep: true}, 1, 1, ubuntu, 2, false},
		{"the user's file is as it is", Options{KindConfig: "../../kind-configs/default.yaml"}, 1, 1, ubuntu, 12, true},
	} {
		config, err := cluster.LoadConfig(tc.options.KindConfig)
		if err != nil {
			t.Fatal(err)
		}
		r := Request{Options: tc.options, config: config, specs: []testbed.Listing{{Workers: tc.needed}}}
		if r.fitWorkers(tc.wanted, tc.limit); config.Workers() != tc.want || (r.inotifyAdvice != "") != tc.warns {
			t.Errorf("%s: %d workers and the advice %q, want %d", tc.name, config.Workers(), r.inotifyAdvice, tc.want)
		}
	}
}
