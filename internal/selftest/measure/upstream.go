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
	"time"

	"github.com/onsi/ginkgo/v2/types"
	"k8s.io/kubernetes/test/utils/image"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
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
	suite, err := b.upstreamSuite(ctx, "e2e")
	if err != nil {
		return err
	}
	results := filepath.Join(b.dir, "bench", "upstream.json")
	theirs := []string{suite, "--kubeconfig", b.kept.Kubeconfig(), "--provider", "skeleton", "--ginkgo.no-color", "--ginkgo.json-report", results}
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
	slowest, err := slowestIn(results, len(counterparts))
	if err != nil {
		return err
	}
	b.UpstreamSeconds, b.UpstreamSlowestSeconds = tenths(took.Seconds()), tenths(slowest.Seconds())
	b.SpeedupVsUpstream, b.SpeedupWithoutSlowest = speedups(b.SameBehavioursSeconds, took, slowest)
	return nil
}

func speedups(ourSeconds float64, theirs, slowest time.Duration) (ofAll, withoutSlowest float64) {
	return tenths(theirs.Seconds() / ourSeconds), tenths((theirs - slowest).Seconds() / ourSeconds)
}

// upstreamSuite returns the program of one of upstream's suites, and gives the workers a local image under each name that its specs would pull.
func (b *bench) upstreamSuite(ctx context.Context, name string) (string, error) {
	suite, err := kubebuild.Suite(ctx, b.store, b.log, name)
	if err != nil {
		return "", err
	}
	program, err := kubebuild.Agnhost(ctx, b.store, b.log)
	if err != nil {
		return "", err
	}
	const agnhost = "localhost/podproof/agnhost:local"
	c, archive := &b.kept, b.kept.Path("agnhost.tar")
	if err := nodeimage.WriteProgramImage(archive, agnhost, runtime.GOARCH, program, "pause"); err != nil {
		return "", err
	}
	return suite, errors.Join(c.LoadArchive(ctx, archive),
		c.Tag(ctx, agnhost, image.GetE2EImage(image.Agnhost)),
		c.Tag(ctx, c.WorkloadImage, image.GetE2EImage(image.BusyBox)),
		c.Tag(ctx, nodeimage.PauseImage, image.GetPauseImageName()))
}

// slowestIn returns the time of the slowest spec in a report of Ginkgo's, given that a number of specs passed.
func slowestIn(file string, want int) (slowest time.Duration, err error) {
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
	if passed != want {
		return 0, fmt.Errorf("%d of upstream's specs passed, and not the %d that are compared; see %s", passed, want, file)
	}
	return slowest, nil
}
