package cluster

import (
	"errors"
	"strings"
	"testing"

	kindexec "sigs.k8s.io/kind/pkg/exec"
)

func TestAFailureOfKubeadmShowsItsCauseAndNoStack(t *testing.T) {
	const cause = "[discovery] Retrying\nerror: couldn't validate the identity of the API Server\n\tno route to host"
	const frames = "\ngithub.com/spf13/cobra.(*Command).execute\n\tgithub.com/spf13/cobra@v1.10.2/command.go:1015\nruntime.goexit\n\truntime/asm_amd64.s:1771"
	failed := &kindexec.RunError{Command: []string{"kubeadm", "join"}, Output: []byte(cause + strings.Repeat(frames, 10) + "\n"), Inner: errors.New("exit status 1")}
	if got, want := withOutput(failed).Error(), failed.Error()+"\n"+cause; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
