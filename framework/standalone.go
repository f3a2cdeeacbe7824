package framework

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/harness/existing"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// skeleton is the e2e framework's name for no cloud provider.
const skeleton = "skeleton"

// standalone holds the flags of a suite that `go test` or `ginkgo` started.
var standalone struct {
	existing.Options
	reportDir, provider  string
	list, dryRun, strict bool
}

func init() {
	standalone.AddFlags(flag.CommandLine)
	flag.StringVar(&standalone.reportDir, "report-dir", "", "write reports and histories to `DIR` (default $ARTIFACTS, then _artifacts)")
	flag.StringVar(&standalone.provider, "provider", skeleton, "only skeleton or local: the suites need no cloud provider")
	flag.BoolVar(&standalone.list, "list-tests", false, "list the selected specs, and run none")
	flag.BoolVar(&standalone.dryRun, "dry-run", false, "print what would be touched, and touch nothing")
	flag.BoolVar(&standalone.strict, "strict", false, "fail on known upstream bugs too")
}

// runStandalone does for `go test` what `podproof run` does for its suite.
func runStandalone(t ginkgo.GinkgoTestingT) error {
	switch err := standalone.Check(); {
	case err != nil:
		return err
	case !slices.Contains([]string{skeleton, "local", ""}, standalone.provider):
		return fmt.Errorf("--provider %s: the suites use no cloud provider; leave it out, or say %s", standalone.provider, skeleton)
	case standalone.list:
		for _, l := range preview() {
			fmt.Println(l.Text())
		}
		return nil
	case !standalone.Given():
		return ErrNoCluster
	}
	connection, err := existing.Connect(standalone.Options)
	if err != nil {
		return err
	}
	defer connection.Close()
	if standalone.dryRun {
		cluster, err := existing.Survey(context.Background(), connection, standalone.Options)
		if err == nil {
			fmt.Print(cluster.Plan(preview()))
		}
		return err
	}
	dir, err := artifacts.Make(cmp.Or(standalone.reportDir, artifacts.Default()))
	if err != nil {
		return fmt.Errorf("--report-dir: %w", err)
	}
	target.Kubeconfig = connection.Kubeconfig
	setUpForSuite(connection, dir)
	return runSpecs(t)
}

// setUpForSuite has the first process set the cluster up for them all, tear it
// down, and write the reports.
func setUpForSuite(connection existing.Connection, dir artifacts.Dir) {
	var cluster *existing.Cluster
	var problems error
	ginkgo.SynchronizedBeforeSuite(func(ctx context.Context) []byte {
		if cluster, problems = existing.Survey(ctx, connection, standalone.Options); problems == nil {
			if problems = dir.Clear(); problems == nil {
				problems = cluster.SetUp(ctx, progress.New(os.Stdout))
			}
		}
		Must(problems)
		cluster.Target.Artifacts = string(dir)
		described, err := json.Marshal(cluster.Target)
		Must(err)
		return described
	}, func(described []byte) {
		Must(json.Unmarshal(described, &target))
	})
	ginkgo.ReportAfterSuite("put the cluster back, and report", func(ctx ginkgo.SpecContext, outcome ginkgo.Report) {
		if cluster == nil {
			return
		}
		specs := selected(outcome)
		problems = errors.Join(problems, dir.CleanUpFailures(specs), cluster.TearDown(ctx))
		rep := dir.Report(specs)
		rep.Strict = standalone.strict
		rep.AddProblem(problems)
		rep.Problems = append(rep.Problems, outcome.SpecialSuiteFailureReasons...)
		dir.Write(rep)
		fmt.Printf("\n%sReports and histories: %s\n", rep.Summary(string(dir)), dir)
		if word, why := rep.Conclusion(); rep.ExitCode() != report.ExitOK {
			ginkgo.Fail(word + ": " + why)
		}
	})
}

func preview() []testbed.Listing {
	return selected(ginkgo.PreviewSpecs(suiteName))
}

// selected returns the specs that Ginkgo did not leave out. One that skipped itself was attempted.
func selected(outcome ginkgo.Report) []testbed.Listing {
	return slices.DeleteFunc(testbed.Listings(), func(l testbed.Listing) bool {
		return !slices.ContainsFunc(outcome.SpecReports, func(s types.SpecReport) bool {
			return s.FullText() == l.Text() && (s.State != types.SpecStateSkipped || s.NumAttempts > 0)
		})
	})
}
