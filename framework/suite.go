package framework

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	e2e "k8s.io/kubernetes/test/e2e/framework"
)

// TargetFlag names the flag that gives a suite its Target, as a JSON file.
const TargetFlag = "podproof.target"

// Target is the cluster that a suite runs on. It is only ever given outright:
// nothing in the environment chooses a cluster.
type Target struct {
	Kubeconfig string `json:"kubeconfig"`
	// Workers maps each worker's name to a command line that runs its further
	// arguments on that node, as root.
	Workers map[string][]string `json:"workers"`
	// Image is a busybox that the workers hold or can pull.
	Image string `json:"image"`
	// Candidate is the path, on the workers, of the kubelet with the priority
	// gates; without one, their specs run only if the workers' own kubelet has them.
	Candidate string `json:"candidate,omitempty"`
	// NamespacePrefix begins the name of each spec's namespace.
	NamespacePrefix string `json:"namespacePrefix"`
	// Disposable is set when the cluster is deleted after the run, so that
	// deleting each spec's namespace would be wasted work.
	Disposable bool `json:"disposable,omitempty"`
	// Artifacts is the folder that receives histories and node logs.
	Artifacts string `json:"artifacts"`
}

// ErrNoTarget says that the suite was started without TargetFlag.
var ErrNoTarget = errors.New("no cluster was given with -" + TargetFlag + "; `make e2e` makes one")

var (
	targetFile = flag.String(TargetFlag, "", "JSON file that describes the cluster to run on")
	target     Target
)

// RunSuite runs the registered specs. Flags must have been parsed.
func RunSuite(t ginkgo.GinkgoTestingT) error {
	if *targetFile == "" {
		return ErrNoTarget
	}
	content, err := os.ReadFile(*targetFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &target); err != nil {
		return fmt.Errorf("%s: %w", *targetFile, err)
	}
	if target.Kubeconfig == "" {
		// The e2e framework would fall back on in-cluster credentials.
		return fmt.Errorf("%s names no kubeconfig", *targetFile)
	}

	// These calls set the e2e framework's defaults. Its flags stay unexposed.
	defaults := flag.NewFlagSet("e2e", flag.ContinueOnError)
	e2e.RegisterCommonFlags(defaults)
	e2e.RegisterClusterFlags(defaults)
	e2e.TestContext.KubeConfig = target.Kubeconfig
	e2e.TestContext.Provider = "skeleton"
	e2e.TestContext.DeleteNamespace = !target.Disposable
	e2e.TestContext.DumpLogsOnFailure = false
	gomega.RegisterFailHandler(ginkgo.Fail)
	e2e.AfterReadingAllFlags(&e2e.TestContext)

	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.FailOnEmpty = true
	ginkgo.RunSpecs(t, "podproof", suite, reporter)
	return nil
}
