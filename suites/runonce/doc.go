// Package runonce checks that finished work does not run twice when a node
// fails. The journal is the witness of how often it ran.
package runonce

import (
	v1 "k8s.io/api/core/v1"
)

var policies = []v1.RestartPolicy{v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever}
