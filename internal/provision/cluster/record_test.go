package cluster_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
)

// leave makes the record that an ended run left some time ago.
func leave(t *testing.T, store cache.Dir, age time.Duration, workloadImage string) cluster.Record {
	t.Helper()
	r, release, err := cluster.NewRecord(store, engine.Podman, false)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	r.Created, r.WorkloadImage = r.Created.Add(-age), workloadImage
	if err := r.Save(); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARecordIsThereBeforeItsCluster(t *testing.T) {
	store := cache.Dir(t.TempDir())
	r, release, err := cluster.NewRecord(store, engine.Docker, false)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	found, err := cluster.Records(store)
	if err != nil || len(found) != 1 || found[0].Name != r.Name || found[0].EngineKind != engine.Docker || found[0].Kubeconfig() != r.Kubeconfig() {
		t.Errorf("Records = %+v, %v; want %+v", found, err, r)
	}
}

func TestNewestIsTheLatestThatCameUp(t *testing.T) {
	store := cache.Dir(t.TempDir())
	expectNone := func(when string) {
		if _, err := cluster.Newest(store); err == nil || !strings.Contains(err.Error(), "--keep") {
			t.Errorf("%s, Newest = %v; want advice to use --keep", when, err)
		}
	}
	expectNone("in an empty cache")
	neverUp := leave(t, store, 0, "")
	expectNone("after a failed set-up")

	oldest, newest := leave(t, store, 2*time.Hour, "busybox"), leave(t, store, time.Hour, "busybox")
	if err := os.Mkdir(store.Path("clusters", "killed-before-its-record"), 0o700); err != nil {
		t.Fatal(err)
	}
	if got, err := cluster.Newest(store); err != nil || got.Name != newest.Name {
		t.Errorf("Newest = %s, %v; want %s", got.Name, err, newest.Name)
	}
	all, err := cluster.Records(store)
	want := []string{neverUp.Name, newest.Name, oldest.Name}
	if err != nil || !slices.EqualFunc(all, want, func(r cluster.Record, name string) bool { return r.Name == name }) {
		t.Errorf("Records = %+v, %v; want %v", all, err, want)
	}
}

func TestAClusterIsInUseUntilItsLastUserIsDone(t *testing.T) {
	r := leave(t, cache.Dir(t.TempDir()), 0, "busybox")
	var releases []func()
	for range 2 {
		release, err := r.Use()
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release)
	}
	for i, want := range []bool{true, false} {
		releases[i]()
		if got, err := r.InUse(); got != want || err != nil {
			t.Errorf("after %d of 2 users left, InUse = %t, %v", i+1, got, err)
		}
	}
}

func TestADamagedRecordIsNamedAndHidesNoOther(t *testing.T) {
	store := cache.Dir(t.TempDir())
	path, whole := leave(t, store, 0, "busybox").Path("cluster.json"), leave(t, store, 0, "busybox")
	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	found, err := cluster.Records(store)
	if err == nil || !strings.Contains(err.Error(), path) || len(found) != 1 || found[0].Name != whole.Name {
		t.Errorf("Records = %+v, %v; want %s, and an error that names %s", found, err, whole.Name, path)
	}
}

func TestRunsThatShareAClusterSaveItsRecordAtOnce(t *testing.T) {
	store := cache.Dir(t.TempDir())
	r := leave(t, store, 0, "busybox")
	var saving errgroup.Group
	for range 200 {
		saving.Go(r.Save)
	}
	if err := saving.Wait(); err != nil {
		t.Error(err)
	}
	if got, err := cluster.Newest(store); err != nil || got.Name != r.Name {
		t.Errorf("Newest = %s, %v; want %s", got.Name, err, r.Name)
	}
}

func TestAnotherRunsClusterIsNotThereToReuse(t *testing.T) {
	store := cache.Dir(t.TempDir())
	r := leave(t, store, 0, "busybox")
	r.Temporary = true
	if err := r.Save(); err != nil {
		t.Fatal(err)
	}
	if got, err := cluster.Newest(store); err == nil {
		t.Errorf("Newest = %s, which was not kept", got.Name)
	}
}
