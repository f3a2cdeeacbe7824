// Package ports checks how a kubelet admits pods that want the same host port.
package ports
