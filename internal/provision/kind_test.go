package provision

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/usage"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
)

// fakeDocker notes its arguments in the file that it returns. It has one worker, unless broken makes every exec fail.
func fakeDocker(t *testing.T, broken bool) (calls string) {
	t.Helper()
	dir := t.TempDir()
	calls = filepath.Join(dir, "calls")
	script := fmt.Sprintf(`#!/bin/sh
echo "$@" >>%s
case $1 in
ps) echo worker ;;
cp) echo stock >"$3" ;;
exec) if %t; then exit 1; fi; cat >>%[1]s ;;
esac
`, calls, broken)
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return calls
}

// keptCluster is on record in a cache of the test's own.
func keptCluster(t *testing.T) (cache.Dir, cluster.Record) {
	t.Helper()
	store := cache.Dir(t.TempDir())
	t.Setenv(cache.EnvVar, string(store))
	record, release, err := cluster.NewRecord(store, engine.Docker, false)
	if err != nil {
		t.Fatal(err)
	}
	release()
	record.WorkloadImage, record.Version, record.Workers = "busybox", kubebuild.Version, 1
	if err := record.Save(); err != nil {
		t.Fatal(err)
	}
	return store, record
}

// reuse sets the kept cluster up and tears it down, and returns its plan and its log.
func reuse(t *testing.T, r Request) (said string, err error) {
	t.Helper()
	r.Reuse = true
	provider, err := r.Provider(t.Context())
	if err != nil {
		return "", err
	}
	plan, _, planErr := provider.Plan()
	var log strings.Builder
	_, err = provider.SetUp(t.Context(), progress.New(&log))
	err = errors.Join(planErr, err, provider.TearDown(t.Context()))
	return plan + log.String(), err
}

func TestAKeptClusterSaysWhichKubeletItRunsAndGoesBackToStock(t *testing.T) {
	calls := fakeDocker(t, false)
	store, record := keptCluster(t)
	mine := filepath.Join(t.TempDir(), "my-kubelet")
	if err := os.WriteFile(mine, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := reuse(t, Request{Options: Options{Kubelet: mine}, kubeletVersion: kubebuild.Version}); err != nil {
		t.Fatal(err)
	}
	if said, err := reuse(t, Request{}); err != nil || strings.Count(said, mine) != 2 || !strings.Contains(said, "--stock-kubelet") {
		t.Errorf("%v: the plan and the log do not both name the kubelet, and the way back:\n%s", err, said)
	}

	if _, err := reuse(t, Request{Options: Options{StockKubelet: true}}); err != nil {
		t.Fatal(err)
	}
	asked, err := os.ReadFile(calls)
	if !strings.Contains(string(asked), "cp "+record.ControlPlane()+":/usr/bin/kubelet") || !strings.Contains(string(asked), "\nstock\n") {
		t.Errorf("%v: the control plane's kubelet did not go to the worker:\n%s", err, asked)
	}
	if said, err := reuse(t, Request{}); err != nil || strings.Contains(said, mine) {
		t.Errorf("%v: it still names the kubelet:\n%s", err, said)
	}
	if now, err := cluster.Newest(store); err != nil || now.UserBuild {
		t.Errorf("%v: the candidate's specs would not run", err)
	}
}

func TestAKeptClusterThatIsTooSmallIsRefused(t *testing.T) {
	fakeDocker(t, false)
	keptCluster(t)
	_, err := reuse(t, Request{specs: []testbed.Listing{{Spec: guarantee.Spec{Name: "two-nodes"}, Workers: 2}}})
	if !usage.Is(err) || !strings.Contains(err.Error(), "has 1 worker, and") || !strings.Contains(err.Error(), "two-nodes") {
		t.Errorf("got %v", err)
	}
}

func TestAClusterThatCannotBeUsedIsNotCalledKept(t *testing.T) {
	fakeDocker(t, true)
	store, record := keptCluster(t)
	if said, err := reuse(t, Request{}); err == nil || strings.Contains(said, "Kept cluster") {
		t.Errorf("with nodes that are down it returned %v, and said:\n%s", err, said)
	}

	eng, err := engine.Open(t.Context(), engine.Docker, store)
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	record.WorkloadImage = ""
	failed := &kindCluster{Request: &Request{Options: Options{Keep: true}}, log: progress.New(&said), engine: eng, cluster: &cluster.Cluster{Record: record, Engine: eng}}
	err = failed.TearDown(t.Context())
	if left, _ := cluster.Records(store); err != nil || len(left) > 0 || strings.Contains(said.String(), "Kept cluster") {
		t.Errorf("of a cluster that never came up it left %v, returned %v, and said:\n%s", left, err, &said)
	}
}

func TestAKeptClusterIsNamedWithTheCommandsThatReachIt(t *testing.T) {
	fakeDocker(t, false)
	_, record := keptCluster(t)
	said, err := reuse(t, Request{})
	if err != nil || !strings.Contains(said, "Kept cluster "+record.Name+". `"+os.Args[0]+" kubectl") {
		t.Errorf("it returned %v, and said:\n%s", err, said)
	}
}
