package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/workload"
)

// Offers reports whether the node has an optional feature, and records that for
// judge.Case.Needs. A feature that was claimed and is not there ends the spec.
func (n *Node) Offers(ctx context.Context, feature history.Feature) bool {
	ginkgo.GinkgoHelper()
	return n.lacks(ctx, feature) == ""
}

func (n *Node) lacks(ctx context.Context, feature history.Feature) (why string) {
	ginkgo.GinkgoHelper()
	switch feature {
	case history.StaticPods:
		why = UnlessStaticPods(ctx, n)
	case history.CriticalPods:
		var err error
		why, err = n.admitCriticalPods(ctx)
		Must(err)
	case history.SpareMemory:
		Must(errors.Join(n.awaitFit(ctx), n.measureNeighbours(ctx)))
		if _, _, err := n.memory(ctx).threshold(); err != nil {
			why = err.Error()
		}
	case history.GracefulShutdown:
		if !n.Description().DBus {
			why = "the node has no D-Bus, through which a kubelet hears of a shutdown"
		}
	case history.StorageLimits:
		if Must(n.awaitFit(ctx)); n.object.Status.Allocatable.StorageEphemeral().IsZero() {
			why = "the node has no ephemeral-storage, as when localStorageCapacityIsolation is off"
		}
	case history.Debugging:
		why = n.refusesDebugging(ctx)
	case history.Secrets:
		why = n.run.forbidden(ctx, "podproof-secrets", "create secrets", "patch secrets")
	case history.Drivers:
		why = n.refusesDrivers()
	case history.ExclusiveCPUs:
		why = n.refusesExclusiveCPUs(ctx)
	case history.BlockVolumes:
		if why = n.refusesDrivers(); why == "" {
			why = n.unless(ctx, "", n.inside.LacksBlockVolumes)
		}
	case history.ScratchDisks:
		why = n.unless(ctx, guarantee.DataLoss, n.inside.LacksScratchDisks)
	case history.ScratchImages:
		if why = n.lacks(ctx, history.Disposable); why == "" {
			why = cmp.Or(n.lacks(ctx, history.ScratchDisks), n.lacks(ctx, history.StorageLimits))
		}
	case history.Partition:
		why = n.unless(ctx, guarantee.Partition, n.inside.LacksFirewall)
	case history.SecondKubelet:
		why = n.lacksSecondKubelet(ctx)
	case history.Disposable:
		if target.Existing != nil {
			why = notDisposable
		}
	case history.CgroupV2:
		if target.Existing != nil {
			why = notDisposable
		} else if n.Description().Cgroup != "v2" {
			why = "it needs cgroup v2, which --vm has"
		}
	case history.PauseProcesses:
		if target.Existing != nil {
			why = notDisposable
		} else if n.Description().Runtime != "containerd" {
			why = "only containerd is known to keep a process for each sandbox"
		}
	case history.VirtualMachine:
		if !n.virtual() {
			why = "it needs a kernel of the node's own, which --vm has"
		}
	default:
		ginkgo.Fail(fmt.Sprintf("there is no optional feature %q", feature))
	}
	n.run.recorder.Record(history.Record{Mark: new(feature.Mark(why))})
	if why != "" && slices.Contains(target.Claimed, feature) {
		ginkgo.Fail(fmt.Sprintf("the feature %s is claimed, but %s", feature, why))
	}
	return why
}

// unless says why a feature is lacking: for want of consent to its hazard, if it has one, or of something on the node.
func (n *Node) unless(ctx context.Context, hazard guarantee.Hazard, lacks func(context.Context) (string, error)) string {
	ginkgo.GinkgoHelper()
	if hazard != "" && !target.Allows(hazard) {
		return withoutConsent(hazard)
	}
	why, err := lacks(ctx)
	Must(err)
	return why
}

func withoutConsent(hazard guarantee.Hazard) string {
	return fmt.Sprintf("it takes a fault that %s; add --allow %s", hazard.Harm(), hazard)
}

// admitCriticalPods gives the spec's namespace a quota for critical pods if the cluster
// wants one, as GKE does. It says why they are refused all the same, when other pods are not.
func (n *Node) admitCriticalPods(ctx context.Context) (refusal string, err error) {
	r := n.run
	trial := func(ctx context.Context, class string) error {
		_, err := r.Pods().Create(ctx, r.Build(workload.New("trial").On(n.Name).Class(class)), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	switch refused := trial(ctx, scheduling.SystemNodeCritical); {
	case refused != nil && strings.Contains(refused.Error(), "insufficient quota"): // It comes with no reason.
	case apierrors.IsForbidden(refused):
		return "the cluster refuses critical pods: " + refused.Error(), trial(ctx, "")
	default:
		return "", refused
	}
	if _, err := r.Client.CoreV1().ResourceQuotas(r.Namespace).Create(ctx, criticalQuota(), metav1.CreateOptions{}); err != nil {
		return "", fmt.Errorf("a critical pod needs a quota here, which takes the role podproof-eviction: %w", err)
	}
	return "", poll(ctx, "the quota for critical pods is in force", func(ctx context.Context) error { return trial(ctx, scheduling.SystemNodeCritical) })
}

func criticalQuota() *v1.ResourceQuota {
	return &v1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "critical-pods"}, Spec: v1.ResourceQuotaSpec{
		Hard: v1.ResourceList{v1.ResourcePods: resource.MustParse("10")},
		ScopeSelector: &v1.ScopeSelector{MatchExpressions: []v1.ScopedResourceSelectorRequirement{
			{ScopeName: v1.ResourceQuotaScopePriorityClass, Operator: v1.ScopeSelectorOpIn, Values: []string{scheduling.SystemNodeCritical, scheduling.SystemClusterCritical}},
		}},
	}}
}
