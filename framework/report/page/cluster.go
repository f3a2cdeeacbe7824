package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/history"
)

// cluster returns the subject for all that is not a pod.
func (b timelineBuilder) cluster(events []event) subject {
	for _, k := range b.Kubelets {
		text := fmt.Sprintf("%s runs kubelet %s", k.Node, k.Version)
		if k.Candidate {
			text += ", the candidate"
		}
		events = append(events, b.event(k.At, "kubelet", text))
	}
	before := map[string]fields{}
	for _, n := range b.Nodes {
		name, now := "Node "+n.Name, nodeFields(n)
		events = b.appendChange(events, b.event(n.At, "node", name), before[name], now)
		before[name] = now
	}
	for _, o := range b.Owners {
		name, now := ownerFields(o)
		events = b.appendChange(events, b.event(o.At, "owner", name), before[name], now)
		before[name] = now
	}
	sortEvents(events)
	return subject{Name: "Nodes and owners", Lanes: []lane{{}}, Events: events}
}

func nodeFields(n history.Node) fields {
	var f fields
	f.add("Ready", string(n.Ready))
	for _, pressure := range n.Pressure {
		f.add(string(pressure), "True")
	}
	for _, taint := range n.Taints {
		f.add("taint "+taint.Key, string(taint.Effect))
	}
	for _, label := range slices.Sorted(maps.Keys(n.Labels)) {
		if !strings.Contains(label, "kubernetes.io/") {
			f.add("label "+label, n.Labels[label])
		}
	}
	return f
}

func ownerFields(o history.Owner) (name string, f fields) {
	replicas := func(wanted *int32, have, ready int32) {
		if wanted != nil {
			f.count("wanted", int64(*wanted))
		}
		f.count("replicas", int64(have))
		f.count("ready", int64(ready))
	}
	switch {
	case o.Deployment != nil:
		name = "Deployment " + o.Deployment.Name
		replicas(o.Deployment.Spec.Replicas, o.Deployment.Status.Replicas, o.Deployment.Status.ReadyReplicas)
		f.flag("paused", o.Deployment.Spec.Paused)
	case o.ReplicaSet != nil:
		name = "ReplicaSet " + o.ReplicaSet.Name
		replicas(o.ReplicaSet.Spec.Replicas, o.ReplicaSet.Status.Replicas, o.ReplicaSet.Status.ReadyReplicas)
	case o.ReplicationController != nil:
		rc := o.ReplicationController
		name = "ReplicationController " + rc.Name
		replicas(rc.Spec.Replicas, rc.Status.Replicas, rc.Status.ReadyReplicas)
	case o.DaemonSet != nil:
		status := o.DaemonSet.Status
		name = "DaemonSet " + o.DaemonSet.Name
		replicas(&status.DesiredNumberScheduled, status.CurrentNumberScheduled, status.NumberReady)
	case o.Job != nil:
		name = "Job " + o.Job.Name
		f.count("active", int64(o.Job.Status.Active))
		f.count("succeeded", int64(o.Job.Status.Succeeded))
		f.count("failed", int64(o.Job.Status.Failed))
	}
	f.flag("deleted", o.Deleted)
	return name, f
}
