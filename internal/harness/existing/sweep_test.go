package existing

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/internal/harness/agent"
	"github.com/podproof/podproof/internal/harness/testbed"
)

func TestCleanRemovesADeadRunAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		worker := newNode("worker")
		client := fake.NewSimpleClientset(&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "podproof-dead-lookalike"}})
		for _, run := range []string{"dead", "live"} {
			meta := metav1.ObjectMeta{Name: prefixOf(run) + "x", Labels: map[string]string{testbed.RunLabel: run}}
			worker.Labels[testbed.NodeKeyPrefix+meta.Name] = "yes"
			worker.Spec.Taints = append(worker.Spec.Taints, v1.Taint{Key: testbed.NodeKeyPrefix + meta.Name, Effect: v1.TaintEffectNoExecute})
			for _, object := range []runtime.Object{&v1.Namespace{ObjectMeta: meta}, &v1.Node{ObjectMeta: meta}, &schedulingv1.PriorityClass{ObjectMeta: meta}} {
				must(t, client.Tracker().Add(object))
			}
			must(t, agent.Base{Client: client, Prefix: prefixOf(run)}.Open(t.Context(), maps.Clone(meta.Labels)))
		}
		must(t, client.Tracker().Add(worker))
		go agent.Base{Client: client, Prefix: prefixOf("live")}.Beat(t.Context())
		client.ClearActions()
		must(t, Clean(t.Context(), client, io.Discard))

		var changes []string
		for _, action := range client.Actions() {
			switch action := action.(type) {
			case clienttesting.DeleteActionImpl:
				changes = append(changes, "delete "+action.GetResource().Resource+" "+action.GetName())
			case clienttesting.UpdateActionImpl:
				node := action.GetObject().(*v1.Node)
				changes = append(changes, fmt.Sprintf("update %v %s", node.Labels, node.Spec.Taints[0].Key))
			}
		}
		want := []string{
			"delete namespaces podproof-dead-agents", "delete namespaces podproof-dead-x", "delete nodes podproof-dead-x", "delete priorityclasses podproof-dead-x",
			"update map[name:worker podproof.io/podproof-live-x:yes] podproof.io/podproof-live-x",
		}
		if slices.Sort(changes); !slices.Equal(changes, want) {
			t.Errorf("it did %q, want %q", changes, want)
		}
	})
}

func TestCleanSparesARunThatItCannotHear(t *testing.T) {
	client := fake.NewSimpleClientset()
	must(t, agent.Base{Client: client, Prefix: prefixOf("live")}.Open(t.Context(), map[string]string{testbed.RunLabel: "live"}))
	client.PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, fmt.Errorf("dial tcp: %w", context.DeadlineExceeded)
	})
	err := Clean(t.Context(), client, io.Discard)
	if deleted := slices.ContainsFunc(client.Actions(), func(a clienttesting.Action) bool { return a.GetVerb() == "delete" }); err == nil || deleted {
		t.Errorf("it returned %v, and deleted something: %t", err, deleted)
	}
}

func TestEveryMissingPermissionIsListed(t *testing.T) {
	client := fake.NewSimpleClientset()
	client.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		review := action.(clienttesting.CreateAction).GetObject().(*authorizationv1.SelfSubjectAccessReview)
		on := review.Spec.ResourceAttributes
		review.Status.Allowed = on != nil && on.Verb != "update"
		return true, review, nil
	})
	for selector, want := range map[string]string{
		"":    "get /metrics,update leases.coordination.k8s.io in namespace default",
		"a=b": "get /metrics,update leases.coordination.k8s.io in namespace default,update nodes",
	} {
		err := checkPermissions(t.Context(), client, Options{DisruptNodes: selector})
		if got := strings.Join(strings.Split(fmt.Sprint(err), "\n  ")[1:], ","); got != want {
			t.Errorf("with the selector %q: %v", selector, err)
		}
	}
}

func TestAgentsMayChangeNodesOnlyIfTheRunMayEvict(t *testing.T) {
	for word, want := range map[string]string{"power-cut": "", "eviction": "[get patch] [nodes] [worker]"} {
		client, o := fake.NewSimpleClientset(), Options{DisruptNodes: "a=b", Allow: []string{word}}
		c := Cluster{Connection: Connection{Client: client}}
		c.Target.Prefix, c.Target.Workers = "run-", map[string]testbed.Worker{"worker": {}}
		c.Target.Existing = &testbed.Existing{Allowed: o.hazards()}
		must(t, c.base().Open(t.Context(), nil))
		if nodes := c.evictable(); len(nodes) > 0 {
			must(t, c.base().LetUntaint(t.Context(), nodes))
		}
		bindings, err := client.RbacV1().ClusterRoleBindings().List(t.Context(), metav1.ListOptions{})
		must(t, err)
		got := ""
		for _, binding := range bindings.Items {
			role, err := client.RbacV1().ClusterRoles().Get(t.Context(), binding.RoleRef.Name, metav1.GetOptions{})
			must(t, err)
			got += fmt.Sprint(role.Rules[0].Verbs, role.Rules[0].Resources, role.Rules[0].ResourceNames)
			if binding.Subjects[0].Namespace != "run-agents" || binding.OwnerReferences[0].Name != "run-agents" || role.OwnerReferences[0].Name != "run-agents" {
				t.Errorf("%v and %v are not the base's", role, binding)
			}
		}
		needed, err := permissionsOf(o.roles())
		must(t, err)
		checked := slices.ContainsFunc(needed, func(p permission) bool { return p.what == "patch nodes" })
		// An account that was set up without that role must still be able to run.
		if got != want || checked {
			t.Errorf("with --allow %s, the agents may %q, and the check for it is %t", word, got, checked)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
