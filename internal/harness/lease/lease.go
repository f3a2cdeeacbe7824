// Package lease shares workers among specs that run at the same time, through
// one Lease object for each node in use.
package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"
)

// Namespace holds the leases. Every cluster has it, so runs that share one find
// each other's leases with no namespace to make, or to agree on removing.
const Namespace = metav1.NamespaceDefault

const (
	// duration is how long a lease outlives a holder that died.
	duration = time.Minute
	poll     = 400 * time.Millisecond
	// retiredKey annotates the lease of a node that must not be used, with the reason.
	retiredKey = "podproof.io/retired"
	// label tells podproof's leases from all others, and prefix begins their names.
	label  = "podproof.io/lease"
	prefix = "podproof-"
)

// Pool is the nodes that specs may use.
type Pool struct {
	Client kubernetes.Interface
	Nodes  []string
}

// Grant is nodes that one spec has to itself.
type Grant struct {
	Nodes []string

	api          coordinationclient.LeaseInterface
	uids         map[string]types.UID
	stopRenewing context.CancelFunc
}

// Acquire waits until it can take count nodes. It never holds some while it
// waits for others, so specs cannot deadlock.
func (p Pool) Acquire(ctx context.Context, holder string, count int) (*Grant, error) {
	g := &Grant{api: p.Client.CoordinationV1().Leases(Namespace), uids: map[string]types.UID{}}
	seen := firstSeen{}
	err := wait.PollUntilContextCancel(ctx, poll, true, func(ctx context.Context) (bool, error) {
		free, err := p.free(ctx, g.api, count, seen)
		if err != nil || len(free) < count {
			return false, err
		}
		return g.take(ctx, holder, free, count)
	})
	if err != nil {
		return nil, fmt.Errorf("leasing %d of the workers: %w", count, err)
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	g.stopRenewing = stop
	go wait.UntilWithContext(renewing, g.renew, duration/6)
	return g, nil
}

// free returns the nodes with no live lease, or an error if count of them can
// never be free.
func (p Pool) free(ctx context.Context, api coordinationclient.LeaseInterface, count int, seen firstSeen) ([]string, error) {
	// The server's cache will do, since creating a lease is what decides.
	leases, err := api.List(ctx, metav1.ListOptions{LabelSelector: label, ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	free, usable, retirements := slices.Clone(p.Nodes), len(p.Nodes), ""
	for _, l := range leases.Items {
		if !slices.Contains(p.Nodes, nodeOf(l)) {
			continue
		}
		if why := l.Annotations[retiredKey]; why != "" {
			usable--
			retirements += fmt.Sprintf("; %s is out of service: %s", nodeOf(l), why)
		} else if seen.unrenewed(l) > duration/2 && expired(l) {
			// Whoever loses the race to remove it sees the winner's lease next time.
			_ = api.Delete(ctx, l.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &l.ResourceVersion}})
		}
		free = slices.DeleteFunc(free, func(node string) bool { return node == nodeOf(l) })
	}
	if usable < count {
		return nil, fmt.Errorf("the cluster has %d usable%s", usable, retirements)
	}
	return free, nil
}

// firstSeen holds when each version of a lease was first seen. A lease's own
// time is by its holder's clock, which may be behind this one.
type firstSeen map[string]time.Time

func (s firstSeen) unrenewed(l coordinationv1.Lease) time.Duration {
	version := fmt.Sprint(l.UID, l.Spec.RenewTime)
	if s[version].IsZero() {
		s[version] = time.Now()
	}
	return time.Since(s[version])
}

func nodeOf(l coordinationv1.Lease) string {
	return strings.TrimPrefix(l.Name, prefix)
}

func expired(l coordinationv1.Lease) bool {
	return l.Spec.RenewTime == nil || time.Since(l.Spec.RenewTime.Time) > duration
}

// take leases count of the nodes, or none.
func (g *Grant) take(ctx context.Context, holder string, nodes []string, count int) (bool, error) {
	for _, node := range nodes {
		l, err := g.api.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: prefix + node, Labels: map[string]string{label: "node"}},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &holder, LeaseDurationSeconds: new(int32(duration.Seconds())), RenewTime: new(metav1.NowMicro()),
			},
		}, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			continue
		}
		if err != nil {
			return false, errors.Join(err, g.giveBack(context.WithoutCancel(ctx)))
		}
		g.Nodes, g.uids[node] = append(g.Nodes, node), l.UID
		if len(g.Nodes) == count {
			return true, nil
		}
	}
	err := g.giveBack(ctx)
	g.Nodes = nil
	return false, err
}

func (g *Grant) renew(ctx context.Context) {
	// A lease that is lost for want of renewal is reported by Release.
	_ = g.edit(ctx, func(l *coordinationv1.Lease) { l.Spec.RenewTime = new(metav1.NowMicro()) })
}

func (g *Grant) edit(ctx context.Context, change func(*coordinationv1.Lease)) error {
	var errs error
	for _, node := range g.Nodes {
		errs = errors.Join(errs, retry.RetryOnConflict(retry.DefaultRetry, func() error {
			l, err := g.api.Get(ctx, prefix+node, metav1.GetOptions{})
			if err == nil && l.UID == g.uids[node] {
				change(l)
				_, err = g.api.Update(ctx, l, metav1.UpdateOptions{})
			}
			return err
		}))
	}
	return errs
}

func (g *Grant) giveBack(ctx context.Context) error {
	var errs error
	for _, node := range g.Nodes {
		if err := g.api.Delete(ctx, prefix+node, *metav1.NewPreconditionDeleteOptions(string(g.uids[node]))); err != nil {
			errs = errors.Join(errs, fmt.Errorf("giving back the lease of %s: %w", node, err))
		}
	}
	return errs
}

// Release gives the nodes back.
func (g *Grant) Release(ctx context.Context) error {
	g.stopRenewing()
	return g.giveBack(ctx)
}

// Retire keeps every later spec off the nodes, which could not be put back as
// they were.
func (g *Grant) Retire(ctx context.Context, why string) error {
	g.stopRenewing()
	return g.edit(ctx, func(l *coordinationv1.Lease) { metav1.SetMetaDataAnnotation(&l.ObjectMeta, retiredKey, why) })
}

// RetireSome retires some of the nodes, each with its reason, and gives the others back.
func (g *Grant) RetireSome(ctx context.Context, reasons map[string]string) (errs error) {
	for _, node := range g.Nodes {
		one := *g
		if one.Nodes = []string{node}; reasons[node] != "" {
			errs = errors.Join(errs, one.Retire(ctx, reasons[node]))
		} else {
			errs = errors.Join(errs, one.Release(ctx))
		}
	}
	return errs
}

// InUse returns the nodes that some run is using now.
func InUse(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	leases, err := client.CoordinationV1().Leases(Namespace).List(ctx, metav1.ListOptions{LabelSelector: label})
	if err != nil {
		return nil, err
	}
	var nodes []string
	for _, l := range slices.DeleteFunc(leases.Items, expired) {
		nodes = append(nodes, nodeOf(l))
	}
	return nodes, nil
}

// Revoke removes the leases whose holders' names begin with holders.
func Revoke(ctx context.Context, client kubernetes.Interface, holders string) error {
	api := client.CoordinationV1().Leases(Namespace)
	leases, errs := api.List(ctx, metav1.ListOptions{LabelSelector: label})
	if errs != nil {
		return errs
	}
	for _, l := range leases.Items {
		if l.Spec.HolderIdentity != nil && strings.HasPrefix(*l.Spec.HolderIdentity, holders) {
			err := api.Delete(ctx, l.Name, *metav1.NewPreconditionDeleteOptions(string(l.UID)))
			errs = errors.Join(errs, utilerrors.FilterOut(err, apierrors.IsNotFound, apierrors.IsConflict))
		}
	}
	return errs
}
