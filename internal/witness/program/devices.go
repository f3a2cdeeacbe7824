package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// logDevices journals the devices that the container has both the node and the variable of, if it has asked for any.
func (c *container) logDevices() {
	if os.Getenv(protocol.WantsDevicesEnv) == "" {
		return
	}
	var given []string
	nodes, _ := filepath.Glob(protocol.DeviceNode + "*") // The pattern is valid.
	for _, node := range nodes {
		if name := strings.TrimPrefix(node, protocol.DeviceNode); os.Getenv(protocol.DeviceEnv+name) != "" {
			given = append(given, name)
		}
	}
	c.log(devices, cmp.Or(strings.Join(given, ","), "none"))
}
