package until

import (
	"fmt"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// Registered holds when a kubelet has taken up a driver after a moment.
func Registered(after history.Moment) Condition {
	return That("the kubelet has registered the driver", func(h *history.History) bool {
		return slices.ContainsFunc(h.Calls, func(c history.Call) bool {
			return after.Before(c.At) && c.Error == "" && (c.Method == protocol.Registered || c.Method == protocol.ListAndWatch)
		})
	})
}

// Called holds when the latest call about each object is of a method, and has succeeded.
func Called(method string, objects ...string) Condition {
	return lastCall(method, "done", false, objects)
}

// Refused is Called for calls that have failed.
func Refused(method string, objects ...string) Condition {
	return lastCall(method, "refused", true, objects)
}

func lastCall(method, outcome string, failed bool, objects []string) Condition {
	return That(fmt.Sprintf("%s: %s is %s", strings.Join(objects, ", "), method, outcome), every(objects, func(h *history.History, object string) bool {
		for _, c := range slices.Backward(h.Calls) {
			if c.Object == object {
				return c.Method == method && (c.Error != "") == failed
			}
		}
		return false
	}))
}

// DevicesOffered holds when a node reports all the devices of podproof's device plugin as allocatable.
func DevicesOffered(node string) Condition {
	return Node(node, "offers the devices", func(s history.Node) bool {
		return s.Allocatable.Name(protocol.DeviceResource, "").Value() == int64(len(protocol.Devices))
	})
}

// Held holds once the proxy has held a call at each crash point, after a moment.
func Held(after history.Moment, points ...fault.CrashPoint) Condition {
	all := make([]Condition, len(points))
	for i, point := range points {
		all[i] = That("a call is held "+point.String(), func(h *history.History) bool {
			return slices.ContainsFunc(h.Calls, func(c history.Call) bool { return after.Before(c.At) && point.Fits(c.Method, c.Held, c.Pod, c.Object) })
		})
	}
	return All(all...)
}
