package nodeimage_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/base/progress"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/harness/testbed"
)

var quiet = progress.New(io.Discard)

func nodeFiles(t *testing.T) map[string]file {
	t.Helper()
	eng := newEngine()
	ref, err := nodeimage.Ensure(t.Context(), fakeBase(t), fakeRelease(t), eng, cache.Dir(t.TempDir()), quiet)
	check(t, err)
	if want := nodeimage.Repository + ":v1.37.2_0a1b-"; !strings.HasPrefix(ref, want) {
		t.Errorf("the image is named %s, want %s and a key", ref, want)
	}
	config, files := unpack(t, eng.archives[ref], ref)
	if entrypoint := strings.TrimPrefix(config.Config.Entrypoint[0], "/"); files[entrypoint].mode != 0o755 {
		t.Errorf("the entrypoint %s has the mode %o", entrypoint, files[entrypoint].mode)
	}
	return files
}

const pauseImage = "localhost/podproof/pause:local"

func TestTheNodeHasItsSystemAndItsRelease(t *testing.T) {
	files := nodeFiles(t)
	want := map[string]file{
		"etc/os-release":  {mode: 0o755, content: "debian"},
		"usr/bin/kubelet": {mode: 0o755, content: "kubelet"},
		"kind/version":    {mode: 0o644, content: "v1.37.2+0a1b"},
		// This keeps a node from changing the host's kernel settings.
		"etc/systemd/system/systemd-sysctl.service": {mode: 0o777, link: "/dev/null"},
	}
	mounts, err := nodeimage.WriteMounts(t.TempDir())
	check(t, err)
	for path, written := range mounts {
		content, err := os.ReadFile(written)
		check(t, err)
		want[path[1:]] = file{mode: 0o644, content: string(content)}
	}
	if mounts[nodeimage.KubeadmPatches+"/etcd+json.yaml"] == "" {
		t.Errorf("kubeadm would not find its patches among %v", mounts)
	}
	expectFiles(t, "the node", files, want)
	if config := files["etc/containerd/config.toml"].content; !strings.Contains(config, pauseImage) {
		t.Errorf("containerd is not told of %s:\n%s", pauseImage, config)
	}
}

func TestTheNodeCarriesTheImagesOfItsPods(t *testing.T) {
	node := nodeFiles(t)
	for _, tc := range []struct {
		archive, ref string
		want         map[string]file
	}{
		{"every-node.tar", pauseImage, map[string]file{"usr/bin/pause": {mode: 0o755, content: "pause"}, "bin/sh": {}}},
		{"every-node.tar", testbed.LocalBusybox, map[string]file{"bin/sleep": {mode: 0o777, link: "busybox"}, "tmp": {mode: 0o1777}}},
		{"control-plane.tar", "localhost/podproof/control-plane:local", map[string]file{
			"usr/bin/kube-apiserver": {mode: 0o755, content: "kube-apiserver"}, "usr/bin/etcd": {mode: 0o755, content: "etcd"},
			libc: {mode: 0o755, content: "libc"}, "etc/os-release": {},
		}},
	} {
		_, files := unpack(t, node["kind/images/"+tc.archive].content, tc.ref)
		expectFiles(t, tc.ref, files, tc.want)
	}
}

func TestImagesAreLoadedIntoTheRuntimesOwnSnapshotter(t *testing.T) {
	tools := t.TempDir()
	writeFile(t, tools, "containerd", "#!/bin/sh\necho \"  disable_snapshotter = true\n  snapshotter = ''\n  snapshotter = 'native'\"\n")
	writeFile(t, tools, "ctr", "#!/bin/sh\necho \"$@\"\n")
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	if got, err := command.Run(t.Context(), "sh", "-c", nodeimage.LoadScript()); err != nil || !strings.Contains(got, "--snapshotter native") {
		t.Errorf("ctr gets %q, %v", got, err)
	}
}

func TestAnImageIsBuiltOnceForEachRelease(t *testing.T) {
	base, eng, store := fakeBase(t), newEngine(), cache.Dir(t.TempDir())
	first, second := fakeRelease(t), fakeRelease(t)
	var builds []int
	for _, release := range []kubebuild.Release{first, first, second} {
		_, err := nodeimage.Ensure(t.Context(), base, release, eng, store, quiet)
		check(t, err)
		builds = append(builds, len(eng.loaded))
	}
	if want := []int{1, 1, 2}; !slices.Equal(builds, want) {
		t.Errorf("the counts of builds are %v, want %v", builds, want)
	}
}

// The engine of a run that was killed may still be reading its archive.
func TestABuildSharesNoFileWithAKilledOne(t *testing.T) {
	base, release, eng, store := fakeBase(t), fakeRelease(t), newEngine(), cache.Dir(t.TempDir())
	_, err := nodeimage.Ensure(t.Context(), base, release, eng, store, quiet)
	check(t, err)
	killed := filepath.Dir(eng.loaded[0])
	check(t, os.MkdirAll(killed, 0o755))
	writeFile(t, killed, "node.tar", "half an archive")
	clear(eng.archives)

	_, err = nodeimage.Ensure(t.Context(), base, release, eng, store, quiet)
	check(t, err)
	if filepath.Dir(eng.loaded[1]) == killed {
		t.Errorf("both builds worked in %s", killed)
	}
	if left, err := os.ReadDir(store.Path("builds")); err != nil || len(left) > 0 {
		t.Errorf("the cache is left with %v, %v", left, err)
	}
}

func TestAFailedBuildNamesItsCauseAndLoadsNothing(t *testing.T) {
	noKubectl := fakeRelease(t)
	check(t, os.Remove(noKubectl.Path("kubectl")))
	eng := newEngine()
	_, err := nodeimage.Ensure(t.Context(), fakeBase(t), noKubectl, eng, cache.Dir(t.TempDir()), quiet)
	if err == nil || !strings.Contains(err.Error(), "adding usr/bin/kubectl") || len(eng.loaded) > 0 {
		t.Errorf("Ensure = %v, and loaded %v", err, eng.loaded)
	}
}

func TestRootfsIsInstalledOnceFromTheHostsMirror(t *testing.T) {
	tools, store := t.TempDir(), cache.Dir(t.TempDir())
	writeFile(t, tools, "apt-get", "#!/bin/sh\necho file:/main\necho file:/updates\n")
	writeFile(t, tools, "mmdebstrap", "#!/bin/sh\necho \"$3\" >\"$2\"\n")
	t.Setenv("PATH", tools)
	for range 2 {
		rootfs, err := nodeimage.Rootfs(t.Context(), store, quiet)
		check(t, err)
		if mirror, err := os.ReadFile(rootfs); err != nil || string(mirror) != "file:/main\n" {
			t.Errorf("it was installed from %q, %v", mirror, err)
		}
		t.Setenv("PATH", "")
	}
}

func TestWriteProgramImage(t *testing.T) {
	const ref = "localhost/tool:v1"
	dir := t.TempDir()
	archive := filepath.Join(dir, "image.tar")
	check(t, nodeimage.WriteProgramImage(archive, ref, "s390x", writeFile(t, t.TempDir(), "tool", "code"), "pause"))
	content, err := os.ReadFile(archive)
	check(t, err)
	config, files := unpack(t, string(content), ref)
	expectFiles(t, ref, files, map[string]file{"tool": {mode: 0o755, content: "code"}, "tmp": {mode: 0o1777}})
	if line := slices.Concat(config.Config.Entrypoint, config.Config.Cmd); config.Architecture != "s390x" || !slices.Equal(line, []string{"/tool", "pause"}) {
		t.Errorf("it runs %q on %s", line, config.Architecture)
	}
	if all, err := os.ReadDir(dir); err != nil || len(all) != 1 {
		t.Errorf("it wrote %v, %v; want the archive alone", all, err)
	}
}

// The entrypoint runs with nothing but stand-ins on its path, up to the first line that would change the machine's identity.
func TestTheEntrypointFitsItsHost(t *testing.T) {
	script, _, _ := strings.Cut(nodeFiles(t)["usr/local/bin/entrypoint"].content, "rm -f /etc/machine-id")
	for _, tc := range []struct {
		name, remount, rootful, fileSystem string
		boots, native                      bool
	}{
		{"as usual", "true", "true", "ext4", true, false},
		{"in a user namespace", "false", "false", "ext4", true, false},
		{"with the host's devices left writable", "false", "true", "ext4", false, false},
		{"on ZFS", "true", "true", "zfs", true, true},
	} {
		standIns := fmt.Sprintf(`PATH=; mount() { [ "${3:-}" != /sys ] || %s; }; grep() { %s; }; stat() { echo %s; }; sed() { echo "$2"; }`, tc.remount, tc.rootful, tc.fileSystem)
		said, err := command.Run(t.Context(), "sh", "-c", standIns+"\n"+script)
		if (err == nil) != tc.boots || strings.Contains(said, "native") != tc.native {
			t.Errorf("%s: it said %q, %v", tc.name, said, err)
		}
	}
}
