package suites_test

import (
	"errors"
	"testing"

	_ "github.com/onsi/ginkgo/v2" // The ginkgo command passes its flags only to a package whose tests import this.

	"github.com/podproof/podproof/framework"
	_ "github.com/podproof/podproof/suites"
)

func TestE2E(t *testing.T) {
	err := framework.RunSuite(t)
	if errors.Is(err, framework.ErrNoCluster) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
