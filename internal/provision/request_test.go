package provision

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/podproof/podproof/internal/base/usage"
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
