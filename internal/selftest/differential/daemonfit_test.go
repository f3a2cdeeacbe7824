package differential

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/podproof/podproof/reference/daemonfit"
)

func TestSchedulerFit(t *testing.T) {
	config, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	branches := []string{
		"fits", "port alone", "port and shortage", "several shortages", "unlisted resource",
		"Too many pods", "Insufficient cpu", "Insufficient memory", "Insufficient ephemeral-storage", "Insufficient " + string(hugePages), "Insufficient " + string(gpu),
	}
	run(t, branches, func(c *trial) {
		node, daemon := c.node(), c.pod("daemon", 7)
		pods := c.boundPods("held", 4, node)

		info := framework.NewNodeInfo(c.live(pods)...)
		info.SetNode(node)
		failures := map[string][]string{}
		portConflict := !nodeports.Fits(c.stored(daemon), info)
		if portConflict {
			failures[nodeports.Name] = []string{nodeports.ErrReason}
		}
		var insufficient []v1.ResourceName
		for _, shortage := range noderesources.Fits(c.stored(daemon), info, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true}) {
			insufficient = append(insufficient, shortage.ResourceName)
			failures[noderesources.Name] = append(failures[noderesources.Name], shortage.Reason)
			c.reach(shortage.Reason, true)
		}
		// The scheduler reports the first of its plugins to fail.
		var reported []string
		for _, plugin := range config.Profiles[0].Plugins.MultiPoint.Enabled {
			if reported == nil {
				reported = failures[plugin.Name]
			}
		}

		ds := &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: v1.PodTemplateSpec{Spec: daemon.Spec}}}
		got := daemonfit.Fit(ds, node, pods, daemonfit.Today)
		if got.Fits != (len(failures) == 0) || got.PortConflict != portConflict || !slices.Equal(sorted(got.Insufficient), sorted(insufficient)) {
			c.disagree(got, failures, daemon, node, pods)
		}
		if causes := got.SchedulerCauses(); !slices.EqualFunc(sorted(reported), sorted(causes), strings.Contains) {
			c.disagree(causes, reported, daemon, node, pods)
		}

		_, listed := node.Status.Allocatable[gpu]
		c.reach("fits", len(failures) == 0)
		c.reach("port alone", portConflict && len(insufficient) == 0)
		c.reach("port and shortage", portConflict && len(insufficient) > 0)
		c.reach("several shortages", len(insufficient) > 1)
		c.reach("unlisted resource", !listed && slices.Contains(insufficient, gpu))
	})
}

func sorted[T ~string](values []T) []T { return slices.Sorted(slices.Values(values)) }
