package mover_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/framework/mover"
	"github.com/podproof/podproof/reference/podmove"
)

func TestMoveFollowsThePlan(t *testing.T) {
	for _, kind := range owners {
		inCluster(t, string(kind), kind, func(t *testing.T, c *cluster) {
			var steps []podmove.Step
			m := mover.New(c.client(nil), mover.Options{AfterStep: func(_ context.Context, step podmove.Step) { steps = append(steps, step) }})
			result, err := m.Move(t.Context(), namespace, original, target)
			c.expectNoError(err)
			c.expectMoved()
			if want := podmove.Plan(kind); !slices.Equal(steps, want) {
				t.Errorf("took steps %v, want %v", steps, want)
			}
			if clone := result.Clone; clone.Spec.NodeName != target || clone.Annotations[mover.CloneOfAnnotation] != original || metav1.GetControllerOf(clone) == nil {
				t.Errorf("got %v, want an adopted clone of %s on %s", clone, original, target)
			}
			if len(result.StraysDeleted) > 0 {
				t.Errorf("deleted %v, which the owner would have deleted itself", result.StraysDeleted)
			}
		})
	}
}

func TestMoveLogsEachStep(t *testing.T) {
	inCluster(t, "to the context's logger", podmove.Deployment, func(t *testing.T, c *cluster) {
		var lines []string
		ctx := logr.NewContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
		_, err := c.mover(nil, nil).Move(ctx, namespace, original, target)
		c.expectNoError(err)
		if plan := podmove.Plan(podmove.Deployment); !slices.EqualFunc(lines, plan, func(line string, step podmove.Step) bool { return strings.Contains(line, fmt.Sprint(step)) }) {
			t.Errorf("logged %q, want a line for each of %v", lines, plan)
		}
	})
}

func TestUnusualOwners(t *testing.T) {
	inCluster(t, "a user's pause stays", podmove.Deployment, func(t *testing.T, c *cluster) {
		pause := func() { edit(c, deployments, "web", func(d *appsv1.Deployment) { d.Spec.Paused = true }) }
		_, err := c.mover(nil, hooks{podmove.AwaitClone: pause}).Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
		c.expectPodsOn(source, target)
		c.locked(func() { c.expectDeploymentPaused(true) })
	})
	inCluster(t, "quota leaves no room for a stray", podmove.ReplicaSet, func(t *testing.T, c *cluster) {
		c.locked(func() { c.quotaFull = true })
		_, err := c.mover(nil, nil).Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
		c.expectMoved()
	})
	inCluster(t, "minReadySeconds", podmove.ReplicaSet, func(t *testing.T, c *cluster) {
		c.locked(func() { edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) { rs.Spec.MinReadySeconds = 15 }) })
		var waited time.Duration
		start := time.Now()
		_, err := c.mover(nil, hooks{podmove.AwaitClone: func() { waited = time.Since(start) }}).Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
		if waited < 15*time.Second {
			t.Errorf("waited %v for the clone, want 15s or more", waited)
		}
	})
	inCluster(t, "finalizers", podmove.ReplicaSet, func(t *testing.T, c *cluster) {
		hold := []string{"example.com/hold"}
		c.locked(func() {
			edit(c, replicaSets, "web", func(rs *appsv1.ReplicaSet) { rs.Spec.Template.Finalizers = hold })
			edit(c, pods, original, func(pod *v1.Pod) { pod.Finalizers = hold })
		})
		result, err := c.mover(nil, nil).Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
		c.expectMoved()
		if !slices.Equal(result.Clone.Finalizers, hold) {
			t.Errorf("the clone has finalizers %v, want %v", result.Clone.Finalizers, hold)
		}
	})
}

func TestMoveCopesWithConflicts(t *testing.T) {
	for _, kind := range owners {
		inCluster(t, string(kind), kind, func(t *testing.T, c *cluster) {
			patches := map[string]int{}
			twoInThree := func(action k8stesting.Action, serve func() error) error {
				if resource := action.GetResource(); action.GetVerb() == "patch" {
					if patches[resource.Resource]++; patches[resource.Resource]%3 != 0 {
						return conflict(resource, "web")
					}
				}
				return serve()
			}
			_, err := c.mover(twoInThree, nil).Move(t.Context(), namespace, original, target)
			c.expectNoError(err)
			c.expectMoved()
		})
	}
}

func TestMoveCopesWithALostAnswerToAnyWrite(t *testing.T) {
	forEachWrite(t, podmove.Deployment, func(t *testing.T, c *cluster, n int) {
		writes := 0
		loseAnswer := func(action k8stesting.Action, serve func() error) error {
			err := serve()
			if isWrite(action) && err == nil {
				if writes++; writes == n {
					return apierrors.NewTimeoutError("no answer", 0)
				}
			}
			return err
		}
		_, err := c.mover(loseAnswer, hooks{podmove.DisableScheduler: c.scaleUp}).Move(t.Context(), namespace, original, target)
		c.expectNoError(err)
		c.expectRestored()
		c.expectPodsOn(source, source, target)
	})
}
