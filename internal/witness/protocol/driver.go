package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The kinds of driver that the witness can be.
const (
	CSI          = "csi"
	DevicePlugin = "device-plugin"
	DRA          = "dra"
)

// DeviceResource is the same in every run, because a kubelet never takes such a name off its node.
const DeviceResource = "podproof.io/device"

// Devices are those of the device plugin. It prefers the first that it is offered.
var Devices = []string{"device0", "device1", "device2"}

// Monitored is the claim on whose device the DRA driver reports.
const Monitored = "monitored"

// BrokenDevice is one more, which is unhealthy. It would come first.
const BrokenDevice = "broken"

// A container that has been given a device has a node and a variable for it. Its name follows these.
const (
	DeviceNode = "/dev/podproof-"
	DeviceEnv  = "PODPROOF_DEVICE_"
)

// The CSI driver fails a call that lacks one of these. Passed is a key, and its own value, in a volume's attributes and in its attachment's metadata.
const (
	Passed      = "passed"
	FSType      = "ext4"
	MountOption = "nodev"
)

// Inline is the object of the calls about a CSI volume that a pod's own spec describes.
const Inline = "inline"

// Guarded is a claim whose volume is read-only, as an inline one is. It has a Secret with the key Passed if it has the attribute HasSecret.
const (
	Guarded   = "guarded"
	HasSecret = "has-secret"
)

// SizeFile is where, in a volume, the CSI driver writes the bytes that it was last told to expand it to.
const SizeFile = "size"

// CallPrefix begins a driver's line in the journal. A Call follows, as JSON.
const CallPrefix = "call "

// Call is history.Call, without that package's imports.
type Call struct {
	Driver       string `json:"driver"`
	Method       string `json:"method"`
	Object       string `json:"object,omitempty"`
	PodUID       string `json:"podUID,omitempty"`
	Error        string `json:"error,omitempty"`
	Pod          string `json:"pod,omitempty"`
	Held         string `json:"held,omitempty"`
	GraceSeconds int64  `json:"graceSeconds,omitempty"`
}

// Journal appends the call to the journal in a folder.
func (c Call) Journal(dir string) error {
	line, err := json.Marshal(c)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, "journal"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s%s\n", CallPrefix, line)
	return errors.Join(err, file.Close())
}

// The methods that a driver journals. Registered is the kubelet's word that it has accepted a CSI or DRA driver.
const (
	GetInfo      = "GetInfo"
	Registered   = "NotifyRegistrationStatus"
	Stage        = "NodeStageVolume"
	Unstage      = "NodeUnstageVolume"
	Publish      = "NodePublishVolume"
	Unpublish    = "NodeUnpublishVolume"
	Expand       = "NodeExpandVolume"
	ListAndWatch = "ListAndWatch"
	Allocate     = "Allocate"
	PreStart     = "PreStartContainer"
	Prepare      = "NodePrepareResources"
	Unprepare    = "NodeUnprepareResources"
)

// After a driver's name, these are files beside the journal. RefusalsFile lists the calls which the driver is to fail, each as a method or
// as About gives it. HangsFile has the objects about which it does so by never answering, and FinalFile those with a code that says that nothing was done.
// UnhealthyFile has the devices that a driver is to report as unhealthy.
const (
	RefusalsFile  = ".refuses"
	HangsFile     = ".hangs"
	FinalFile     = ".final"
	UnhealthyFile = ".unhealthy"
)

// About names the calls of a method about one object.
func About(method, object string) string { return method + ":" + object }
