package lease_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/internal/harness/lease"
)

var leases = coordinationv1.SchemeGroupVersion.WithResource("leases")

// pool is a pool on a fake API server that, like the real one, gives each
// lease a UID and honours it as a precondition.
type pool struct {
	lease.Pool
	t   *testing.T
	api *fake.Clientset
}

func newPool(t *testing.T, nodes ...string) pool {
	api := fake.NewSimpleClientset()
	api.PrependReactor("create", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		action.(clienttesting.CreateAction).GetObject().(metav1.Object).SetUID(uuid.NewUUID())
		return false, nil, nil
	})
	api.PrependReactor("delete", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		deletion := action.(clienttesting.DeleteAction)
		stored, err := api.Tracker().Get(leases, lease.Namespace, deletion.GetName())
		if p := deletion.GetDeleteOptions().Preconditions; err == nil && p != nil && p.UID != nil && *p.UID != stored.(metav1.Object).GetUID() {
			return true, nil, apierrors.NewConflict(leases.GroupResource(), deletion.GetName(), errors.New("the UID differs"))
		}
		return false, nil, nil
	})
	return pool{lease.Pool{Client: api, Nodes: nodes}, t, api}
}

func (p pool) try(holder string, count int, patience time.Duration) (*lease.Grant, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	grant, err := p.Acquire(ctx, holder, count)
	if err == nil {
		p.t.Cleanup(func() { _ = grant.Release(context.Background()) }) // It ends the renewals.
	}
	return grant, err
}

func (p pool) acquire(holder string, count int) *lease.Grant {
	p.t.Helper()
	grant, err := p.try(holder, count, 5*time.Minute)
	if err != nil {
		p.t.Fatal(err)
	}
	return grant
}

// leaseOf returns the lease of a holder that will never renew it.
func leaseOf(node, holder string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: lease.Namespace, Name: "podproof-" + node, UID: uuid.NewUUID(), Labels: map[string]string{"podproof.io/lease": "node"}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: new(metav1.NowMicro())},
	}
}

func (p pool) expectHolders(want map[string]string) {
	p.t.Helper()
	list, err := p.api.CoordinationV1().Leases(lease.Namespace).List(p.t.Context(), metav1.ListOptions{})
	if err != nil {
		p.t.Fatal(err)
	}
	got := map[string]string{}
	for _, l := range list.Items {
		got[strings.TrimPrefix(l.Name, "podproof-")] = *l.Spec.HolderIdentity
	}
	if !maps.Equal(got, want) {
		p.t.Errorf("the nodes are held by %v, want %v", got, want)
	}
}

func TestSpecsNeverShareANodeAndAllGetTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, "a", "b", "c")
		var busy sync.Map
		var specs sync.WaitGroup
		for _, count := range []int{2, 2, 1, 2, 1, 1} {
			specs.Go(func() {
				grant, err := p.try("spec", count, time.Minute)
				if err != nil || len(grant.Nodes) != count {
					t.Errorf("asking for %d nodes gave %+v, %v", count, grant, err)
					return
				}
				for _, node := range grant.Nodes {
					if _, taken := busy.LoadOrStore(node, true); taken {
						t.Errorf("two specs have %s", node)
					}
				}
				<-time.After(time.Second)
				for _, node := range grant.Nodes {
					busy.Delete(node)
				}
				if err := grant.Release(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		specs.Wait()
		p.expectHolders(nil)
	})
}

func TestAllOrNone(t *testing.T) {
	errDown := errors.New("the API server is down")
	for _, tc := range []struct {
		name string
		// before runs just before the second node is taken.
		before  func(pool) error
		want    error
		holders map[string]string
	}{
		{"a rival is quicker", func(p pool) error { return p.api.Tracker().Add(leaseOf("b", "rival")) }, context.DeadlineExceeded, map[string]string{"b": "rival"}},
		{"the call fails", func(pool) error { return errDown }, errDown, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPool(t, "a", "b")
				p.api.PrependReactor("create", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
					if action.(clienttesting.CreateAction).GetObject().(metav1.Object).GetName() != "podproof-b" {
						return false, nil, nil
					}
					err := tc.before(p)
					return err != nil, nil, err
				})
				if _, err := p.try("spec", 2, 5*time.Second); !errors.Is(err, tc.want) {
					t.Errorf("Acquire = %v, want %v", err, tc.want)
				}
				p.expectHolders(tc.holders)
			})
		})
	}
}

func TestALiveHolderKeepsItsNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, "a")
		p.acquire("long", 1)
		if _, err := p.try("next", 1, 3*time.Minute); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Acquire = %v, want a wait until the deadline", err)
		}
		p.expectHolders(map[string]string{"a": "long"})
	})
}

func TestADeadHoldersLeaseExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, "a")
		if err := p.api.Tracker().Add(leaseOf("a", "dead")); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		p.acquire("next", 1)
		if waited := time.Since(start); waited.Truncate(time.Second) != time.Minute {
			t.Errorf("the node was free after %s, want a minute", waited)
		}
	})
}

func TestALostLeaseIsReportedAndLeftToItsNewHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, "a")
		grant := p.acquire("stalled", 1)
		synctest.Wait()
		if err := p.api.Tracker().Update(leases, leaseOf("a", "next"), lease.Namespace); err != nil {
			t.Fatal(err)
		}
		if err := grant.Release(t.Context()); !apierrors.IsConflict(err) {
			t.Errorf("Release = %v, want a conflict", err)
		}
		p.expectHolders(map[string]string{"a": "next"})
	})
}

func TestARetiredNodeIsNeverLeasedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, "a", "b")
		broken := p.acquire("breaker", 1)
		synctest.Wait()
		if err := broken.Retire(t.Context(), "its kubelet stayed down"); err != nil {
			t.Fatal(err)
		}
		<-time.After(time.Hour)

		if _, err := p.try("wide", 2, time.Second); err == nil || !strings.Contains(err.Error(), "1 usable; a is out of service: its kubelet stayed down") {
			t.Errorf("asking for both nodes gave %v, want the reason that one is out", err)
		}
		if got := p.acquire("next", 1).Nodes; !slices.Equal(got, []string{"b"}) {
			t.Errorf("the next spec got %v", got)
		}
		if _, err := p.try("last", 1, time.Second); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with the good node taken, Acquire = %v, want a wait", err)
		}
	})
}

func TestOtherPeoplesLeasesAreLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, "a")
		stranger := leaseOf("election", "run-1-lookalike")
		stranger.Labels, stranger.Spec.RenewTime = nil, nil
		if err := errors.Join(p.api.Tracker().Add(stranger), p.api.Tracker().Add(leaseOf("b", "run-2-spec"))); err != nil {
			t.Fatal(err)
		}
		p.acquire("run-1-spec", 1)
		if err := lease.Revoke(t.Context(), p.api, "run-1-"); err != nil {
			t.Fatal(err)
		}
		p.expectHolders(map[string]string{"election": "run-1-lookalike", "b": "run-2-spec"})
	})
}
