// Package skew says which releases of a kubelet and a control plane podproof can test together.
package skew

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Oldest is the first release with sidecars on by default, which the suites use.
var Oldest = version.MajorMinor(1, 29)

// limit is how many minor releases a kubelet may be behind its API server.
const limit = 3

// Check returns why a kubelet may not join a control plane, or nil.
func Check(kubelet, controlPlane string) error {
	k, kubeletErr := version.ParseGeneric(kubelet)
	c, controlPlaneErr := version.ParseGeneric(controlPlane)
	switch err := errors.Join(kubeletErr, controlPlaneErr); {
	case err != nil:
		return err
	case k.Major() != c.Major() || k.Minor() > c.Minor():
		return fmt.Errorf("kubelet %s is newer than the control plane, %s; choose a newer one with --kubernetes", kubelet, controlPlane)
	case k.Minor()+limit < c.Minor():
		return fmt.Errorf("kubelet %s is more than %d minor releases behind the control plane, %s; choose an older one with --kubernetes", kubelet, limit, controlPlane)
	case k.Minor() < Oldest.Minor():
		return fmt.Errorf("kubelet %s is not supported; the suites need %s or later", kubelet, Oldest)
	}
	return nil
}
