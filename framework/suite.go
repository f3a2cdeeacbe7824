package framework

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	e2e "k8s.io/kubernetes/test/e2e/framework"

	"github.com/podproof/podproof/internal/harness/testbed"
)

const suiteName = "podproof"

// ErrNoCluster says that the suite was started with no flag that names a cluster.
var ErrNoCluster = errors.New("no cluster was named with --kubeconfig or --context; `make e2e` makes one")

var (
	targetFile = flag.String(testbed.Flag, "", "how `podproof run` describes its cluster to the suite")
	target     testbed.Target
	// userEnviron is the environment as the user gave it.
	userEnviron = os.Environ()
)

// RunSuite runs the registered specs. Call it from a test function, once.
func RunSuite(t ginkgo.GinkgoTestingT) (err error) {
	gomega.RegisterFailHandler(ginkgo.Fail)
	if *targetFile == "" {
		return runStandalone(t)
	}
	if target, err = testbed.ReadTarget(*targetFile); err != nil {
		return fmt.Errorf("%s: %w", *targetFile, err)
	}
	return runSpecs(t)
}

// runSpecs runs the specs on the cluster of target.Kubeconfig.
func runSpecs(t ginkgo.GinkgoTestingT) error {
	if target.Kubeconfig == "" {
		// The e2e framework would fall back on in-cluster credentials.
		return ErrNoCluster
	}
	if err := keepRefreshedTokens(); err != nil {
		return err
	}
	// These calls set the e2e framework's defaults. Its flags stay unexposed.
	defaults := flag.NewFlagSet("e2e", flag.ContinueOnError)
	e2e.RegisterCommonFlags(defaults)
	e2e.RegisterClusterFlags(defaults)
	e2e.TestContext.KubeConfig = target.Kubeconfig
	e2e.TestContext.Provider = skeleton
	e2e.TestContext.DeleteNamespace = !target.Disposable
	e2e.TestContext.DumpLogsOnFailure = false
	e2e.TestContext.CreateTestingNS = createNamespace
	e2e.AfterReadingAllFlags(&e2e.TestContext)

	suite, reporter := ginkgo.GinkgoConfiguration()
	if suite.FlakeAttempts > 1 { //nolint:forbidigo // This is what refuses it.
		return errors.New("--ginkgo.flake-attempts would let a retry overwrite the history of a violation")
	}
	suite.FailOnEmpty = true
	ginkgo.RunSpecs(t, suiteName, suite, reporter)
	return nil
}

// keepRefreshedTokens has an auth provider save its tokens in the suite's kubeconfig. The e2e framework
// gives it the file of $KUBECONFIG, which is left alone otherwise, since a credential plugin may need it.
func keepRefreshedTokens() error {
	config, err := clientcmd.LoadFromFile(target.Kubeconfig)
	if err != nil {
		return err
	}
	for _, user := range config.AuthInfos {
		if user.AuthProvider != nil {
			return os.Setenv(clientcmd.RecommendedConfigPathEnvVar, target.Kubeconfig)
		}
	}
	return nil
}

func createNamespace(ctx context.Context, area string, client kubernetes.Interface, labels map[string]string) (*v1.Namespace, error) {
	if target.Existing != nil {
		labels[testbed.RunLabel] = target.Existing.Run
	}
	return e2e.CreateTestingNS(ctx, target.Prefix+area, client, labels)
}
