package run

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	ginkgocommand "github.com/onsi/ginkgo/v2/ginkgo/command"
	ginkgorun "github.com/onsi/ginkgo/v2/ginkgo/run"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// The names under which podproof starts itself again.
const (
	ginkgoName = "podproof-ginkgo"
	suiteName  = "podproof.test"
)

// targetName is the file, in their working folder, that describes the cluster to them.
const targetName = "target.json"

// ActAsChild does the work of Ginkgo's runner or of the suite, and exits, if
// the program was started under one of their names. Otherwise it returns.
// register adds a scenario to the suite.
func ActAsChild(register func(testbed.Trial, mask.Values) error) {
	switch filepath.Base(os.Args[0]) {
	case ginkgoName:
		go stopWithParent()
		ginkgocommand.Program{Name: ginkgoName, DefaultCommand: ginkgorun.BuildRunCommand()}.RunAndExit(os.Args)
	case suiteName:
		testing.Init() // Ginkgo passes the flags of a test binary.
		flag.Parse()
		var status exitStatus
		target, err := testbed.ReadTarget(targetName)
		if err == nil && target.Trial != nil {
			err = register(*target.Trial, target.Secrets)
		}
		if err == nil {
			err = framework.RunSuite(&status)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			status.Fail()
		}
		os.Exit(int(status))
	}
}

// stopWithParent interrupts the suite if podproof is killed, which closes the pipe that is its input.
func stopWithParent() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	// Both files may hold credentials.
	if target, err := testbed.ReadTarget(targetName); err == nil && target.Existing != nil {
		_ = os.Remove(target.Kubeconfig)
	}
	_ = os.Remove(targetName)
	_ = syscall.Kill(0, syscall.SIGTERM)
}

// exitStatus stands in for a *testing.T.
type exitStatus int

func (s *exitStatus) Fail() { *s = 1 }
