package nodeimage_test

import (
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
	ref, err := nodeimage.Ensure(t.Context(), fakeRootfs(t), fakeRelease(t, kubeadmNames), eng, cache.Dir(t.TempDir()), quiet)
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

func TestTheNodeHasItsSystemAndItsRelease(t *testing.T) {
	files := nodeFiles(t)
	settings, err := nodeimage.HostSettings()
	check(t, err)
	expectFiles(t, "the node", files, map[string]file{
		"etc/os-release":  {mode: 0o755, content: "debian"},
		"usr/bin/kubelet": {mode: 0o755, content: "kubelet"},
		"kind/version":    {mode: 0o644, content: "v1.37.2+0a1b"},
		// These two keep a node from changing the host's kernel settings.
		nodeimage.HostSettingsPath[1:]:              {mode: 0o644, content: string(settings)},
		"etc/systemd/system/systemd-sysctl.service": {mode: 0o777, link: "/dev/null"},
	})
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
		{"control-plane.tar", serverImage, map[string]file{
			"usr/bin/kube-apiserver": {mode: 0o755, content: "kube-apiserver"}, libc: {mode: 0o755, content: "libc"}, "etc/os-release": {},
		}},
	} {
		_, files := unpack(t, node["kind/images/"+tc.archive].content, tc.ref)
		expectFiles(t, tc.ref, files, tc.want)
	}
}

func TestEtcdIsNotGivenExperimentalFlags(t *testing.T) {
	_, files := unpack(t, nodeFiles(t)["kind/images/control-plane.tar"].content, etcdImage)
	script := strings.Replace(files["usr/local/bin/etcd"].content, "/usr/bin/etcd", "printf '%s|'", 1)
	got, err := command.Run(t.Context(), "sh", "-c", script, "etcd", "--name=a b", "--experimental-watch=1", "--data-dir=/d")
	if want := "--name=a b|--data-dir=/d|"; err != nil || got != want {
		t.Errorf("etcd gets %q, %v; want %q", got, err, want)
	}
}

func TestAnImageIsBuiltOnceForEachRelease(t *testing.T) {
	rootfs, eng, store := fakeRootfs(t), newEngine(), cache.Dir(t.TempDir())
	first, second := fakeRelease(t, kubeadmNames), fakeRelease(t, kubeadmNames)
	var builds []int
	for _, release := range []kubebuild.Release{first, first, second} {
		_, err := nodeimage.Ensure(t.Context(), rootfs, release, eng, store, quiet)
		check(t, err)
		builds = append(builds, len(eng.loaded))
	}
	if want := []int{1, 1, 2}; !slices.Equal(builds, want) {
		t.Errorf("the counts of builds are %v, want %v", builds, want)
	}
}

// The engine of a run that was killed may still be reading its archive.
func TestABuildSharesNoFileWithAKilledOne(t *testing.T) {
	rootfs, release, eng, store := fakeRootfs(t), fakeRelease(t, kubeadmNames), newEngine(), cache.Dir(t.TempDir())
	_, err := nodeimage.Ensure(t.Context(), rootfs, release, eng, store, quiet)
	check(t, err)
	killed := filepath.Dir(eng.loaded[0])
	check(t, os.MkdirAll(killed, 0o755))
	writeFile(t, killed, "node.tar", "half an archive")
	clear(eng.archives)

	_, err = nodeimage.Ensure(t.Context(), rootfs, release, eng, store, quiet)
	check(t, err)
	if filepath.Dir(eng.loaded[1]) == killed {
		t.Errorf("both builds worked in %s", killed)
	}
	if left, err := os.ReadDir(store.Path("builds")); err != nil || len(left) > 0 {
		t.Errorf("the cache is left with %v, %v", left, err)
	}
}

func TestAFailedBuildNamesItsCauseAndLoadsNothing(t *testing.T) {
	noKubectl := fakeRelease(t, kubeadmNames)
	check(t, os.Remove(noKubectl.Path("kubectl")))
	for _, tc := range []struct {
		rootfs  string
		release kubebuild.Release
		want    string
	}{
		{fakeRootfs(t), fakeRelease(t, pauseImage), "kubeadm names no image for kube-apiserver"},
		{fakeRootfs(t), noKubectl, "adding usr/bin/kubectl"},
		{writeFile(t, t.TempDir(), "rootfs.tar", tarOf(t, map[string]string{libc: ""})), fakeRelease(t, kubeadmNames), "usr/bin/busybox"},
	} {
		eng := newEngine()
		_, err := nodeimage.Ensure(t.Context(), tc.rootfs, tc.release, eng, cache.Dir(t.TempDir()), quiet)
		if err == nil || !strings.Contains(err.Error(), tc.want) || len(eng.loaded) > 0 {
			t.Errorf("Ensure = %v, and loaded %v; want an error with %q", err, eng.loaded, tc.want)
		}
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
