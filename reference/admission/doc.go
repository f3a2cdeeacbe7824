// Package admission predicts which pods of a batch a kubelet admits, and why
// it rejects the others.
//
// The kubelet sorts the batch and takes one pod at a time. It admits a pod if
// its requests and host ports fit beside those of the pods admitted so far.
// Pods that are created while a kubelet is stopped reach it as one batch,
// together with the pods it was already running.
//
// Only the contest for room is modelled: the pod count, resources and host
// ports. Node selectors, taints, node conditions, device plugins, dynamic
// resource allocation and resizes in progress are not.
package admission
