package measure

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/internal/selftest/upstream"
)

// restartFiles are the files of upstream's e2e_node suite whose specs restart a kubelet, and need no device, driver or further setting.
var restartFiles = []string{"container_lifecycle_test.go", "pod_status_test.go", "restart_test.go", "unknown_pods_test.go", "mirror_pod_test.go", "static_pod_test.go"}

// needsTwoImages covers specs that change one image with a shell for another, and the nodes have only busybox.
const needsTwoImages = "lifecycle.image-change"

//go:embed e2e-node.sh
var runNodeSuite string

// restartSpecs returns, as FILE:LINE, the first of each group of like specs that the ledger has in restartFiles, and the guarantees that cover them.
func restartSpecs() (specs, guarantees []string) {
	for _, listed := range upstream.Ledger {
		if dir, file := path.Split(listed.File); dir == "e2e_node/" && slices.Contains(restartFiles, file) && listed.By != needsTwoImages {
			specs, guarantees = append(specs, fmt.Sprintf("/%s:%d", file, listed.Lines[0])), append(guarantees, listed.By)
		}
	}
	return specs, slices.Compact(slices.Sorted(slices.Values(guarantees)))
}

// restarts times our guarantees, and then upstream's specs. Those bring their own API server, so the worker that they run on leaves the cluster.
func (b *bench) restarts(ctx context.Context) error {
	suite, err := b.upstreamSuite(ctx, "e2e_node")
	if err != nil {
		return err
	}
	specs, guarantees := restartSpecs()
	// Without a focus, the suite would skip the specs that are tagged with a feature.
	ours, theirs := []string{"--reuse"}, []string{"--ginkgo.focus=."}
	for _, id := range guarantees {
		ours = append(ours, "--focus", regexp.QuoteMeta(id))
	}
	for _, spec := range specs {
		theirs = append(theirs, "--ginkgo.focus-file="+spec)
	}
	f := RestartFigures{Specs: len(specs), Guarantees: len(guarantees)}
	if err := b.time(ctx, &f.Seconds, "restarts", ours...); err != nil {
		return err
	}

	const program = "/usr/bin/e2e_node.test" // It looks for the kubelet beside itself.
	way, err := b.kept.Reach(ctx, b.kept.Name+"-worker")
	if err := errors.Join(err, b.kept.Install(ctx, suite, program)); err != nil {
		return err
	}
	began := time.Now()
	report, err := node.Exec(way.Exec).Run(ctx, runNodeSuite, append([]string{program}, theirs...)...)
	took := time.Since(began)
	results := filepath.Join(b.dir, "bench", "upstream-restarts.json")
	if err := errors.Join(err, os.WriteFile(results, []byte(report), 0o644)); err != nil {
		return err
	}
	slowest, err := slowestIn(results, len(specs))
	if err != nil {
		return err
	}
	f.UpstreamSeconds, f.UpstreamSlowestSeconds = tenths(took.Seconds()), tenths(slowest.Seconds())
	f.Speedup, f.SpeedupWithoutSlowest = speedups(f.Seconds, took, slowest)
	b.Restarts = &f
	return nil
}
