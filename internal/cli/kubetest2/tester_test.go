package kubetest2

import (
	"strings"
	"testing"
)

func TestOnlyKubetest2OrTheUserChoosesTheCluster(t *testing.T) {
	for _, tc := range []struct{ name, runID, kubeconfig, flags, want string }{
		{"under kubetest2", "1", "/made", "--ginkgo.focus=", "run --kubeconfig /made --ginkgo.focus="},
		{"the user's choice outranks it", "1", "/made", "--kubeconfig=/mine", "run --kubeconfig=/mine"},
		{"by hand", "", "/decoy", "", "never chooses a cluster"},
		{"no cluster", "1", "", "", "names 0 files"},
		{"several", "1", "/a:/b", "", "names 2 files"},
	} {
		env := map[string]string{"KUBETEST2_RUN_ID": tc.runID, "KUBECONFIG": tc.kubeconfig}
		args, err := runArgs(strings.Fields(tc.flags), func(name string) string { return env[name] })
		if err == nil && strings.Join(args, " ") != tc.want || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %q, %v; want %q", tc.name, args, err, tc.want)
		}
	}
}
