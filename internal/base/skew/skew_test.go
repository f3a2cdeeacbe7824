package skew_test

import (
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/skew"
)

func TestCheck(t *testing.T) {
	for _, tc := range []struct{ kubelet, controlPlane, problem string }{
		{"v1.37.2", "v1.37.2", ""},
		{"v1.37.5", "v1.37.2", ""},
		{"v1.34.0", "v1.37.2", ""},
		{"v1.33.9-vendor", "v1.34.0-checkout", ""},
		{"v1.33.9", "v1.37.2", "more than 3 minor releases behind"},
		{"v1.38.0-alpha.1", "v1.37.2", "newer than the control plane"},
		{"v2.0.0", "v1.37.2", "newer than the control plane"},
		{"v1.28.0", "v1.29.4", "need 1.29 or later"},
		{"unknown", "v1.37.2", `"unknown"`},
	} {
		t.Run(tc.kubelet+" on "+tc.controlPlane, func(t *testing.T) {
			err := skew.Check(tc.kubelet, tc.controlPlane)
			if (err == nil) != (tc.problem == "") || err != nil && !strings.Contains(err.Error(), tc.problem) {
				t.Errorf("Check = %v, want %q", err, tc.problem)
			}
		})
	}
}
