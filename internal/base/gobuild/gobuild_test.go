package gobuild

import (
	"os"
	"strings"
	"testing"
)

func TestTheMakefileHasTheSameFlags(t *testing.T) {
	if makefile, err := os.ReadFile("../../../Makefile"); err != nil || !strings.Contains(string(makefile), "export GOFLAGS := "+Flags+"\n") {
		t.Errorf("%v: with other flags than %s, Kubernetes is compiled twice", err, Flags)
	}
}
