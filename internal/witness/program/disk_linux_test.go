package main

import (
	"strings"
	"testing"
)

// /proc has no writes to drop, so a guard that failed here would harm nothing.
func TestWritesAreDroppedOnlyOnTheImage(t *testing.T) {
	for _, image := range []string{"", "/var/lib/podproof/run.disks/kubelet.img"} {
		if err := dropWrites("/proc", image); err == nil || !strings.Contains(err.Error(), "left alone") {
			t.Errorf("with the image %q it ended with %v", image, err)
		}
	}
}
