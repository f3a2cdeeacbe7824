package kubebuild

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/base/skew"
)

// binaryFolders are where, under the folder the user names, conda-forge's
// packages and Kubernetes' own archives keep their programs.
var binaryFolders = []string{".", "bin", "server/bin", "kubernetes/server/bin"}

var (
	machines       = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "ppc64le": elf.EM_PPC64, "s390x": elf.EM_S390}
	printedVersion = regexp.MustCompile(`^Kubernetes (v\d+\.\d+\.\d+\S*)`)
)

// findProgram returns the path of a program under dir, or "".
func findProgram(dir, name string) string {
	for _, folder := range binaryFolders {
		if info, err := os.Stat(filepath.Join(dir, folder, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, folder, name)
		}
	}
	return ""
}

func fromFolder(ctx context.Context, dir string) (Source, error) {
	for _, p := range kubernetesPrograms {
		path := findProgram(dir, p)
		if path == "" {
			return Source{}, fmt.Errorf("%s is not a Kubernetes checkout, and has no %s in it or in its bin or server/bin", dir, p)
		}
		if err := checkProgram(path); err != nil {
			return Source{}, err
		}
	}
	version, err := versionOf(ctx, findProgram(dir, "kube-apiserver"))
	if err != nil {
		return Source{}, err
	}
	kubelet, err := KubeletVersion(ctx, findProgram(dir, "kubelet"))
	if err != nil {
		return Source{}, err
	}
	return Source{Version: version, Release: func(ctx context.Context, store cache.Dir, log *progress.Log) (Release, error) {
		return assemble(ctx, store, log, version, dir)
	}}, skew.Check(kubelet, version)
}

// KubeletVersion checks that a file is a kubelet that the nodes can run, and
// returns its version.
func KubeletVersion(ctx context.Context, path string) (string, error) {
	if err := checkProgram(path); err != nil {
		return "", err
	}
	// Every Kubernetes server answers --version alike.
	if info, err := buildinfo.ReadFile(path); err == nil && filepath.Dir(info.Path) == KubernetesModule+"/cmd" && filepath.Base(info.Path) != "kubelet" {
		return "", fmt.Errorf("%s is %s, not a kubelet", path, filepath.Base(info.Path))
	}
	return versionOf(ctx, path)
}

func checkProgram(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("%s is not a Linux program: %w", path, err)
	}
	defer func() { _ = file.Close() }()
	if file.Machine != machines[runtime.GOARCH] {
		return fmt.Errorf("%s is built for the architecture %s, and the nodes are %s", path, file.Machine, runtime.GOARCH)
	}
	if info.Mode()&0o111 == 0 {
		return fmt.Errorf("%s is not executable; run chmod +x on it", path)
	}
	return nil
}

// versionOf reads a program's version from its file, which works on any host. One that has no stamp is asked.
func versionOf(ctx context.Context, path string) (string, error) {
	if stamp := readStamp(path); stamp != "" {
		return stamp, nil
	}
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("no Kubernetes version can be read from %s; %s", path, howToStamp)
	}
	return askVersion(ctx, path)
}

const howToStamp = "build it with Kubernetes' make, or set k8s.io/component-base/version.gitVersion with -ldflags"

// stamp matches what the linker's -X leaves of a version. Go's own strings do not end in a zero.
var stamp = regexp.MustCompile(`v1\.\d+\.\d+[-+.\w]*\x00`)

// readStamp returns "" unless the file is a program of Kubernetes' with just one version stamped in it.
// Go's build information will not do: under -trimpath it leaves out the linker's flags.
func readStamp(path string) string {
	if info, err := buildinfo.ReadFile(path); err != nil || !strings.HasPrefix(info.Path, KubernetesModule+"/cmd/") {
		return ""
	}
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	section := file.Section(".rodata")
	if section == nil {
		return ""
	}
	data, _ := section.Data() // What cannot be read has no stamp.
	found := slices.CompactFunc(stamp.FindAll(data, -1), bytes.Equal)
	if len(found) != 1 {
		return ""
	}
	return strings.TrimSuffix(string(found[0]), "\x00")
}

func askVersion(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	program, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	out, err := command.Run(ctx, program, "--version")
	if err != nil {
		return "", fmt.Errorf("asking %s for its version: %w", path, err)
	}
	match := printedVersion.FindStringSubmatch(out)
	switch {
	case match == nil:
		return "", fmt.Errorf("%s is not a Kubernetes program: --version prints %.60q", path, out)
	case match[1][1] == '0':
		return "", fmt.Errorf("%s calls itself %s; %s", path, match[1], howToStamp)
	}
	return match[1], nil
}
