package measure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/provision/cluster"
)

// counterparts are patterns for eight specs of upstream's, each with our guarantee that checks the same.
var counterparts = map[string]string{
	`SchedulerPredicates .* exists conflict .* 0\.0\.0\.0 hostIP`:                               "daemonset.port-conflict",
	`SchedulerPredicates .* no conflict .* different hostIP and protocol`:                       "daemonset.port-conflict",
	`SchedulerPreemption .* disruption condition is added`:                                      "generation.scheduler-preemption",
	`NoExecuteTaintManager .* have pod disruption condition`:                                    "generation.taint-eviction",
	`Pod Generation .*observedGeneration field set in pod conditions`:                           "generation.kubelet-conditions",
	`Daemon set .*should update pod when spec was updated and update strategy is RollingUpdate`: "daemonset.rolls-node-by-node",
	`Job should run a job to completion when tasks succeed( \[|$)`:                              "runonce.job-completes",
	`DisruptionController evictions: no PDB`:                                                    "generation.eviction-api",
}

// upstream times our counterparts, and then those specs, one at a time as most of them demand.
func (b *bench) upstream(ctx context.Context) error {
	programs, err := kubebuild.E2E(ctx, b.store, b.log)
	if err != nil {
		return err
	}
	if err := loadTestImages(ctx, &b.kept, programs); err != nil {
		return err
	}
	results := filepath.Join(b.dir, "bench", "upstream.json")
	theirs := []string{filepath.Join(programs, "e2e.test"), "--kubeconfig", b.kept.Kubeconfig(), "--provider", "skeleton", "--ginkgo.no-color", "--ginkgo.json-report", results}
	ours := []string{"--reuse"}
	for spec, id := range counterparts {
		theirs, ours = append(theirs, "--ginkgo.focus", spec), append(ours, "--focus", regexp.QuoteMeta(id))
	}
	// Ours go first, while the cluster has no namespaces of theirs to remove.
	if err := b.time(ctx, &b.SameBehavioursSeconds, "same-behaviours", ours...); err != nil {
		return err
	}
	theirs = b.kept.Engine.InNetwork(theirs...)
	began := time.Now()
	if _, err := command.Run(ctx, theirs[0], theirs[1:]...); err != nil {
		return err
	}
	took := time.Since(began)
	slowest, err := slowestIn(results)
	if err != nil {
		return err
	}
	b.UpstreamSeconds, b.UpstreamSlowestSeconds = tenths(took.Seconds()), tenths(slowest.Seconds())
	b.SpeedupVsUpstream = tenths(took.Seconds() / b.SameBehavioursSeconds)
	b.SpeedupWithoutSlowest = tenths((took - slowest).Seconds() / b.SameBehavioursSeconds)
	return nil
}

// loadTestImages gives the workers a local image under each name that the specs would pull.
func loadTestImages(ctx context.Context, c *cluster.Cluster, programs string) error {
	const agnhost = "localhost/podproof/agnhost:local"
	archive := c.Path("agnhost.tar")
	if err := nodeimage.WriteProgramImage(archive, agnhost, runtime.GOARCH, filepath.Join(programs, "agnhost"), "pause"); err != nil {
		return err
	}
	names, errs := command.Run(ctx, filepath.Join(programs, "e2e.test"), "--list-images")
	errs = errors.Join(errs, c.LoadArchive(ctx, archive))
	for name := range strings.FieldsSeq(names) {
		switch {
		case strings.Contains(name, "/e2e-test-images/agnhost:"):
			errs = errors.Join(errs, c.Tag(ctx, agnhost, name))
		case strings.Contains(name, "/e2e-test-images/busybox:"):
			errs = errors.Join(errs, c.Tag(ctx, c.WorkloadImage, name))
		}
	}
	return errs
}

// slowestIn returns the time of the slowest spec in a report of Ginkgo's, given that just the counterparts passed.
func slowestIn(file string) (slowest time.Duration, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	var suites []types.Report
	if err := json.Unmarshal(content, &suites); err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	passed := 0
	for _, suite := range suites {
		for _, spec := range suite.SpecReports.WithLeafNodeType(types.NodeTypeIt).WithState(types.SpecStatePassed) {
			passed, slowest = passed+1, max(slowest, spec.RunTime)
		}
	}
	if passed != len(counterparts) {
		return 0, fmt.Errorf("%d of upstream's specs passed, and not the %d that are compared; see %s", passed, len(counterparts), file)
	}
	return slowest, nil
}
