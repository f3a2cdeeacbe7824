package kubebuild_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/build/kubebuild"
)

// answerSuffix names the file that holds a fake program's answer to --version.
const answerSuffix = ".answer"

// TestMain lets the test binary stand in for Kubernetes' programs, which must
// be real executables of this architecture.
func TestMain(m *testing.M) {
	if answer, err := os.ReadFile(os.Args[0] + answerSuffix); err == nil {
		_, _ = os.Stdout.Write(answer)
		return
	}
	_ = os.Setenv(kubebuild.MirrorVar, kubebuild.Off) // No test asks the real host.
	m.Run()
}

func write(t *testing.T, path, content string, mode os.FileMode) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
		t.Fatal(err)
	}
	return path
}

// tree returns a new folder with these files.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		write(t, filepath.Join(dir, name), content, 0o644)
	}
	return dir
}

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("it runs Linux programs")
	}
}

func fakeProgram(t *testing.T, path, answer string) string {
	t.Helper()
	write(t, path+answerSuffix, answer+"\n", 0o644)
	self, err := os.Executable()
	if err := errors.Join(err, os.Symlink(self, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

// fakeRelease returns a folder that has a release's programs in a sub-folder.
func fakeRelease(t *testing.T, sub, controlPlane, kubelet string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl"} {
		fakeProgram(t, filepath.Join(dir, sub, name), "Kubernetes "+controlPlane)
	}
	fakeProgram(t, filepath.Join(dir, sub, "kubelet"), "Kubernetes "+kubelet)
	return dir
}

// foreignProgram returns an executable for an architecture that no node has.
func foreignProgram(t *testing.T) string {
	t.Helper()
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_SPARCV9), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	var content bytes.Buffer
	if err := binary.Write(&content, binary.LittleEndian, header); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

// outcome is a version, or a part of the error that comes instead.
type outcome struct{ version, problem string }

func (want outcome) check(t *testing.T, version string, err error) {
	t.Helper()
	if version != want.version || (err == nil) != (want.problem == "") || err != nil && !strings.Contains(err.Error(), want.problem) {
		t.Errorf("got the version %q and the error %v; want %q and %q", version, err, want.version, want.problem)
	}
}
