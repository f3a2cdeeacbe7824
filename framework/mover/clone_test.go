package mover

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestCloneNameIsAPodNameAndALabelValue(t *testing.T) {
	for _, owner := range []string{"web", strings.Repeat("a", 253), strings.Repeat("a", 56) + ".example"} {
		name := cloneName(owner)
		if problems := append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...); len(problems) > 0 {
			t.Errorf("cloneName(%q) = %q: %v", owner, name, problems)
		}
	}
}
