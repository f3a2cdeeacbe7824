package setups

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/provision/cluster"
)

// tryShop runs testdata/shop.yaml by a command line that ends in `podproof try` and its flags.
func tryShop(t *testing.T, code int, line ...string) *report.Report {
	t.Helper()
	dir := reportsOf(t)
	rep := run(t, dir, code, append(line, "testdata/shop.yaml", "--ready-timeout", "20s")...)
	expectResults(t, rep, map[string]guarantee.Result{"try.workload exec 1": guarantee.Held, "try.workload exec 2": guarantee.Held})
	var got []string
	for _, o := range rep.Application.Outcomes {
		got = append(got, fmt.Sprint(o.Subject, " ", o.Result, " ", strings.Contains(fmt.Sprint(o.Log), "File exists")))
	}
	if diff := cmp.Diff([]string{"Pod locked not-recovered true", "StatefulSet web recovered false", "Service web recovered false"}, got); diff != "" {
		t.Error(diff)
	}
	if logs := sh(t, `! grep -r open-sesame "$1"; cat "$1"/container-logs/web-0.*/*`, dir); strings.Count(logs, "with [Secret web/password]") != 2 || strings.Contains(logs, "sesame") {
		t.Errorf("want the password masked in the logs of both runs, and nowhere else to be seen:\n%s", logs)
	}
	return rep
}

// runInCluster needs the Service of the API server.
func runInCluster(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	const image = "localhost/podproof/podproof:local"
	archive := filepath.Join(t.TempDir(), "image.tar")
	check(t, nodeimage.WriteProgramImage(archive, image, runtime.GOARCH, *podproof))
	check(t, c.LoadArchive(t.Context(), archive))
	said := sh(t, `"$1" kubectl apply -f ../../../deploy/rbac.yaml
		"$1" kubectl run podproof --namespace podproof --image "$2" --restart Never --attach --overrides '{"spec": {"serviceAccountName": "podproof"}}' -- \
			run --in-cluster --focus generation.unschedulable --artifacts /tmp/report`, *podproof, image)
	if !strings.Contains(said, "OK (exit 0)") {
		t.Error(said)
	}
}
