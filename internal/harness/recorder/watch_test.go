package recorder_test

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/harness/recorder"
)

func pod(name, version string) *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: version}}
}

// server is an API server whose watch of pods delivers only what a test sends,
// so that it can lag behind the list.
type server struct {
	list    v1.PodList
	watches chan podWatch
}

type podWatch struct {
	*watch.RaceFreeFakeWatcher
	from string
}

func (s *server) set(version string, pods ...*v1.Pod) {
	s.list = v1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: version}}
	for _, p := range pods {
		s.list.Items = append(s.list.Items, *p)
	}
}

// recordPods starts recording at version 9, when there is the one pod "old".
func recordPods(t *testing.T) (*recorder.Recorder, *server) {
	t.Helper()
	s := &server{watches: make(chan podWatch, 1)}
	s.set("9", pod("old", "8"))
	client := &fake.Clientset{}
	client.AddReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, s.list.DeepCopy(), nil
	})
	client.AddReactor("list", "events", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, &v1.EventList{ListMeta: s.list.ListMeta}, nil
	})
	client.AddWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		w := watch.NewRaceFreeFake()
		if action.GetResource().Resource == "pods" {
			s.watches <- podWatch{w, action.(clienttesting.WatchAction).GetWatchRestrictions().ResourceVersion}
		}
		return true, w, nil
	})
	r := newRecorder(t, io.Discard)
	if err := r.WatchPods(t.Context(), client, "namespace"); err != nil {
		t.Fatal(err)
	}
	return r, s
}

func TestSyncWaitsForTheWatch(t *testing.T) {
	type event struct {
		kind watch.EventType
		pod  *v1.Pod
	}
	for _, tc := range []struct {
		name    string
		listed  []*v1.Pod
		pending []event
	}{
		{"nothing changed", []*v1.Pod{pod("old", "8")}, nil},
		{"a new pod", []*v1.Pod{pod("old", "8"), pod("new", "10")}, []event{{watch.Added, pod("new", "10")}}},
		{"the latest of two changes", []*v1.Pod{pod("old", "11")}, []event{{watch.Modified, pod("old", "10")}, {watch.Modified, pod("old", "11")}}},
		{"a deletion", nil, []event{{watch.Modified, pod("old", "10")}, {watch.Deleted, pod("old", "11")}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, s := recordPods(t)
				w := <-s.watches
				s.set("11", tc.listed...)
				synced := make(chan error, 1)
				go func() { synced <- r.Sync(t.Context()) }()
				for _, e := range tc.pending {
					if synctest.Wait(); len(synced) > 0 {
						t.Fatalf("Sync returned before version %s was recorded", e.pod.ResourceVersion)
					}
					w.Action(e.kind, e.pod)
				}
				if synctest.Wait(); len(synced) == 0 {
					t.Fatal("Sync still waits")
				}
				if err := <-synced; err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestSyncTakesAPodNewerThanItsListForAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := recordPods(t)
		(<-s.watches).Add(pod("new", "10"))
		synctest.Wait()
		if err := r.Sync(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestADroppedWatchResumesWhereItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := recordPods(t)
		first := <-s.watches
		first.Modify(pod("old", "10"))
		first.Stop()
		second := <-s.watches
		second.Delete(pod("old", "11"))
		synctest.Wait()

		if first.from != "9" || second.from != "10" {
			t.Errorf("the watches began at %s and %s, want 9 and 10", first.from, second.from)
		}
		states := finish(t, r).Pod("old").States
		if !slices.EqualFunc(states, []string{"8", "10", "11"}, func(s history.State, version string) bool {
			return s.ResourceVersion == version && s.Deleted == (version == "11")
		}) {
			t.Errorf("it recorded %v, want versions 8, 10 and the deletion at 11", states)
		}
	})
}

func TestAnExpiredWatchIsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, s := recordPods(t)
		(<-s.watches).Error(&apierrors.NewResourceExpired("too old resource version").ErrStatus)
		expectStop(t, r, "the record of pods has a gap: too old resource version")
		if err := r.Sync(t.Context()); err == nil {
			t.Error("Sync succeeds after a gap")
		}
	})
}
