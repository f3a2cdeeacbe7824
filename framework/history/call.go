package history

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// Call is a kubelet's call to one of podproof's drivers, or through its proxy to the runtime. It comes through the
// node's journal, so its order among the containers' entries is the true one.
type Call struct {
	At   Moment `json:"-"`
	Node string `json:"node"`
	// Driver is "csi", "device-plugin" or "dra", or "cri" for the runtime.
	Driver string `json:"driver"`
	// Method is as the protocol names it.
	Method string `json:"method"`
	// Object is the name of the PersistentVolumeClaim, ResourceClaim or container that it is about, or the devices, with commas between them.
	Object string `json:"object,omitempty"`
	// PodUID is set if the call says which pod it is for.
	PodUID types.UID `json:"podUID,omitempty"`
	// Error is set if it failed.
	Error string `json:"error,omitempty"`
	// Pod is the name of the pod that a call to the runtime is about.
	Pod string `json:"pod,omitempty"`
	// Held is "before" or "after" for a call that has reached a crash point. Another record has its outcome.
	Held string `json:"held,omitempty"`
	// GraceSeconds is how long a StopContainer lets the container run after SIGTERM.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
}

// Changes reports whether it is a call to the runtime that changes something about a pod.
func (c Call) Changes() bool {
	return c.Driver == protocol.CRI && slices.Contains([]string{
		"RunPodSandbox", "StopPodSandbox", "RemovePodSandbox", "CreateContainer", "StartContainer", "StopContainer", "RemoveContainer", "UpdateContainerResources",
	}, c.Method)
}

func (c Call) String() string {
	if c.Held != "" {
		return strings.TrimSpace(c.Method+" "+c.Object) + ": held " + c.Held + " the runtime did it"
	}
	return strings.TrimSpace(c.Method+" "+c.Object) + ": " + cmp.Or(c.Error, "done")
}

func (c Call) source() string {
	if c.Driver == protocol.CRI {
		return "runtime"
	}
	return "driver"
}

// Claims returns the names of the pod's PersistentVolumeClaims and ResourceClaims, and "inline" for a CSI volume that has no claim.
func (s State) Claims() (names []string) {
	for _, v := range s.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		} else if v.CSI != nil {
			names = append(names, protocol.Inline)
		}
	}
	for _, claim := range s.Spec.ResourceClaims {
		if claim.ResourceClaimName != nil {
			names = append(names, *claim.ResourceClaimName)
		}
	}
	return names
}

// concerns reports whether a call belongs in a pod's timeline.
func (c Call) concerns(s State) bool {
	if c.Driver == protocol.CRI {
		return c.Pod == s.Name && (c.Changes() || c.Error != "") || c.Held != "" && cmp.Or(c.Pod, s.Name) == s.Name
	}
	if c.PodUID != "" {
		return c.PodUID == s.UID
	}
	return c.Object == "" || slices.Contains(s.Claims(), c.Object)
}

// oursInUse is in the name of each volume of podproof's CSI driver, as a node reports it. A namespace, a dot and the claim's name follow.
const oursInUse = ".podproof.io^"

// VolumesInUse returns the claims of a namespace whose volumes, of podproof's CSI driver, a node reports in use.
func VolumesInUse(node *v1.Node, namespace string) (claims []string) {
	for _, name := range node.Status.VolumesInUse {
		if _, claim, ours := strings.Cut(string(name), oursInUse+namespace+"."); ours {
			claims = append(claims, claim)
		}
	}
	return claims
}
