// Package kubetest2 does `podproof run` on the cluster that kubetest2 brought up.
package kubetest2

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const usage = `Runs podproof on the cluster that kubetest2 brought up:

  kubetest2 DEPLOYER --test=podproof -- [FLAGS]

FLAGS are those of 'podproof run'. Nothing is disrupted without --disrupt-nodes.
The ginkgo tester's --focus-regex, --skip-regex, --label-filter and --parallel work too.
`

// exitUsage is podproof's own code for a mistake in the request.
const exitUsage = 2

// Main replaces this process with podproof.
func Main() {
	if slices.Contains(os.Args[1:], "--help") || slices.Contains(os.Args[1:], "-h") {
		fmt.Print(usage)
		return
	}
	args, err := runArgs(os.Args[1:], os.Getenv)
	var program string
	if err == nil {
		program, err = findPodproof()
	}
	if err == nil {
		err = syscall.Exec(program, append([]string{"podproof"}, args...), os.Environ())
	}
	fmt.Fprintln(os.Stderr, "kubetest2-tester-podproof:", err)
	os.Exit(exitUsage)
}

// runArgs names the cluster that kubetest2 passes in $KUBECONFIG, unless the user named one.
func runArgs(flags []string, getenv func(string) string) ([]string, error) {
	named := slices.ContainsFunc(flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return name == "--kubeconfig" || name == "--context"
	})
	switch files := filepath.SplitList(getenv("KUBECONFIG")); {
	case named:
		return append([]string{"run"}, flags...), nil
	case getenv("KUBETEST2_RUN_ID") == "":
		return nil, errors.New("kubetest2 did not start this, and $KUBECONFIG alone never chooses a cluster; pass --kubeconfig")
	case len(files) != 1:
		return nil, fmt.Errorf("$KUBECONFIG names %d files; pass the one of the cluster with --kubeconfig", len(files))
	default:
		return append([]string{"run", "--kubeconfig", files[0]}, flags...), nil
	}
}

// findPodproof prefers the one that was installed beside this program.
func findPodproof() (string, error) {
	if self, err := os.Executable(); err == nil {
		if program, err := exec.LookPath(filepath.Join(filepath.Dir(self), "podproof")); err == nil {
			return program, nil
		}
	}
	return exec.LookPath("podproof")
}
