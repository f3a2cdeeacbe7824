package mover_test

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"
)

// This file adds to the fake clientset what a move relies on in a real API
// server: resource versions, UIDs, generations and preconditions.

var (
	pods        = v1.SchemeGroupVersion.WithResource("pods")
	nodes       = v1.SchemeGroupVersion.WithResource("nodes")
	controllers = v1.SchemeGroupVersion.WithResource("replicationcontrollers")
	replicaSets = appsv1.SchemeGroupVersion.WithResource("replicasets")
	deployments = appsv1.SchemeGroupVersion.WithResource("deployments")

	errUnreachable = &net.OpError{Op: "dial", Err: errors.New("the network is down")}
)

type object interface {
	runtime.Object
	metav1.Object
}

// interceptor stands between one client and the cluster. It runs under the
// cluster's lock, and calls serve to let the request through.
type interceptor func(action k8stesting.Action, serve func() error) error

func (c *cluster) client(intercept interceptor) *fake.Clientset {
	client := &fake.Clientset{}
	client.AddReactor("*", "*", func(action k8stesting.Action) (bool, runtime.Object, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		var response runtime.Object
		serve := func() (err error) {
			response, err = c.serve(action)
			return err
		}
		if intercept == nil {
			err := serve()
			return true, response, err
		}
		err := intercept(action, serve)
		return true, response, err
	})
	return client
}

func isWrite(action k8stesting.Action) bool {
	return action.GetVerb() != "get" && action.GetVerb() != "list"
}

func (c *cluster) serve(action k8stesting.Action) (runtime.Object, error) {
	if isWrite(action) {
		defer c.checkReady()
	}
	switch action := action.(type) {
	case k8stesting.CreateActionImpl:
		pod := action.Object.(*v1.Pod)
		if c.get(pods, pod.Name) != nil {
			return nil, apierrors.NewAlreadyExists(pods.GroupResource(), pod.Name)
		}
		pod.Status.Phase = v1.PodPending
		c.create(pods, pod)
		return pod, nil
	case k8stesting.PatchActionImpl:
		return c.servePatch(action)
	case k8stesting.DeleteActionImpl:
		return nil, c.serveDelete(action)
	}
	_, response, err := k8stesting.ObjectReaction(c.store)(action)
	return response, err
}

func conflict(resource schema.GroupVersionResource, name string) error {
	return apierrors.NewConflict(resource.GroupResource(), name, errors.New("the object has changed"))
}

func (c *cluster) servePatch(action k8stesting.PatchActionImpl) (runtime.Object, error) {
	var sent metav1.PartialObjectMetadata
	c.must(json.Unmarshal(action.Patch, &sent))
	old := c.get(action.Resource, action.Name)
	if old != nil && old.GetResourceVersion() != sent.ResourceVersion {
		return nil, conflict(action.Resource, action.Name)
	}
	_, patched, err := k8stesting.ObjectReaction(c.store)(action)
	if err == nil {
		c.save(action.Resource, old, patched.(object))
	}
	return patched, err
}

func (c *cluster) serveDelete(action k8stesting.DeleteActionImpl) error {
	pod, want := c.get(pods, action.Name), action.DeleteOptions.Preconditions
	switch {
	case pod == nil:
		return apierrors.NewNotFound(pods.GroupResource(), action.Name)
	case *want.UID != pod.GetUID(), want.ResourceVersion != nil && *want.ResourceVersion != pod.GetResourceVersion():
		return conflict(pods, action.Name)
	}
	c.terminate(action.Name)
	return nil
}

func (c *cluster) get(resource schema.GroupVersionResource, name string) object {
	found, err := c.store.Get(resource, namespace, name)
	if err != nil {
		return nil
	}
	return found.(object)
}

func (c *cluster) create(resource schema.GroupVersionResource, o object) {
	c.version++
	o.SetNamespace(namespace)
	o.SetUID(types.UID(fmt.Sprint("uid-", c.version)))
	o.SetResourceVersion(strconv.Itoa(c.version))
	o.SetGeneration(1)
	c.must(c.store.Create(resource, o, namespace))
}

func (c *cluster) save(resource schema.GroupVersionResource, old, changed object) {
	if equality.Semantic.DeepEqual(old, changed) {
		return
	}
	c.version++
	changed.SetResourceVersion(strconv.Itoa(c.version))
	if specChanged(old, changed) {
		changed.SetGeneration(old.GetGeneration() + 1)
	}
	c.must(c.store.Update(resource, changed, namespace))
}

func specChanged(old, changed object) bool {
	switch old := old.(type) {
	case *appsv1.Deployment:
		return !equality.Semantic.DeepEqual(old.Spec, changed.(*appsv1.Deployment).Spec)
	case *appsv1.ReplicaSet:
		return !equality.Semantic.DeepEqual(old.Spec, changed.(*appsv1.ReplicaSet).Spec)
	case *v1.ReplicationController:
		return !equality.Semantic.DeepEqual(old.Spec, changed.(*v1.ReplicationController).Spec)
	}
	return false
}

// edit changes an object, if it exists. The caller holds the cluster's lock.
func edit[T object](c *cluster, resource schema.GroupVersionResource, name string, change func(T)) {
	if old := c.get(resource, name); old != nil {
		changed := old.DeepCopyObject().(T)
		change(changed)
		c.save(resource, old, changed)
	}
}

func (c *cluster) terminate(name string) {
	edit(c, pods, name, func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) })
}
