package suites_test

import (
	"errors"
	"testing"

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
