package framework

import (
	"context"
	"errors"
	"slices"

	"github.com/onsi/ginkgo/v2"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// AddDRADriver gives the spec's namespace a ResourceClaim of each name, and allocates it a device of that name as the scheduler would.
func (n *Node) AddDRADriver(ctx context.Context, claims ...string) Driver {
	ginkgo.GinkgoHelper()
	const request = "device"
	d, api := n.addDriver(ctx, protocol.DRA), n.run.Client.ResourceV1().ResourceClaims(n.run.Namespace)
	for _, name := range claims {
		claim := create(ctx, n.run, api, &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourcev1.ResourceClaimSpec{
			Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: request, Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: d.inside.Name}}}},
		}})
		claim.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{
			Results: []resourcev1.DeviceRequestAllocationResult{{Request: request, Driver: d.inside.Name, Pool: n.Name, Device: name}},
		}}
		_, err := api.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
		Must(err)
	}
	return d
}

// CreateWithClaims is Create for pods that have claims of AddDRADriver's. It has the kubelet look at each again once
// a controller has reserved them for it. One that looked too soon would wait a minute.
func (r *Run) CreateWithClaims(ctx context.Context, pods ...*workload.Pod) []string {
	ginkgo.GinkgoHelper()
	names := r.Create(ctx, pods...)
	for _, pod := range pods {
		for _, wanted := range r.Build(pod).Spec.ResourceClaims {
			Must(poll(ctx, "claim "+wanted.Name+" is reserved for pod "+pod.Name(), func(ctx context.Context) error {
				claim, err := r.Client.ResourceV1().ResourceClaims(r.Namespace).Get(ctx, *wanted.ResourceClaimName, metav1.GetOptions{})
				if err == nil && !slices.ContainsFunc(claim.Status.ReservedFor, func(c resourcev1.ResourceClaimConsumerReference) bool { return c.Name == pod.Name() }) {
					return errors.New("it is not")
				}
				return err
			}))
		}
		r.Bump(ctx, pod.Name())
	}
	return names
}
