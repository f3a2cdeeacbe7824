package nodeimage_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
)

const libc = "usr/lib/x86_64-linux-gnu/libc.so.6"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeFile returns the path of a new executable file.
func writeFile(t *testing.T, dir, file, content string) string {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o755))
	return filepath.Join(dir, file)
}

func tarOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for file, text := range files {
		check(t, archive.WriteHeader(&tar.Header{Name: file, Mode: 0o755, Size: int64(len(text))}))
		_, err := io.WriteString(archive, text)
		check(t, err)
	}
	check(t, archive.Close())
	return content.String()
}

// fakeBase is podproof's own, on a Debian that has only what is looked for.
func fakeBase(t *testing.T) nodeimage.Base {
	t.Helper()
	tools := t.TempDir()
	rootfs := writeFile(t, tools, "rootfs.tar", tarOf(t, map[string]string{
		"./usr/bin/busybox": "#!/bin/sh\necho busybox sh sleep\n", "./" + libc: "libc", "./etc/os-release": "debian",
	}))
	writeFile(t, tools, "mmdebstrap", "#!/bin/sh\ncp "+rootfs+" \"$2\"\n")
	t.Setenv("PATH", tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	base, err := nodeimage.System{Runtime: nodeimage.Containerd17}.Base(t.Context(), cache.Dir(t.TempDir()), quiet)
	check(t, err)
	return base
}

// fakeRelease has programs that hold their own names.
func fakeRelease(t *testing.T) kubebuild.Release {
	t.Helper()
	release := kubebuild.Release{Version: "v1.37.2+0a1b", Dir: t.TempDir()}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubeadm", "kubectl", "etcd", "pause"} {
		writeFile(t, release.Dir, program, program)
	}
	return release
}

// fakeEngine keeps each archive that it loads, by the name of its image.
type fakeEngine struct {
	archives map[string]string
	// loaded lists the paths that it was given.
	loaded []string
}

func newEngine() *fakeEngine {
	return &fakeEngine{archives: map[string]string{}}
}

func (e *fakeEngine) HasImage(_ context.Context, ref string) bool {
	return e.archives[ref] != ""
}

func (e *fakeEngine) Load(_ context.Context, archive string) error {
	e.loaded = append(e.loaded, archive)
	names, namesErr := nodeimage.NamesIn(archive)
	content, err := os.ReadFile(archive)
	for _, ref := range names {
		e.archives[ref] = string(content)
	}
	return errors.Join(namesErr, err)
}

// file is one thing in an image.
type file struct {
	mode          int64
	content, link string
}

// unpack returns the configuration and the files of an image, from the content of its archive.
func unpack(t *testing.T, archive, ref string) (*v1.ConfigFile, map[string]file) {
	t.Helper()
	tag, err := name.NewTag(ref)
	check(t, err)
	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewBufferString(archive)), nil }, &tag)
	check(t, err)
	config, err := image.ConfigFile()
	check(t, err)
	layers, err := image.Layers()
	check(t, err)
	files := map[string]file{}
	for _, layer := range layers {
		content, err := layer.Uncompressed()
		check(t, err)
		for entries := tar.NewReader(content); ; {
			header, err := entries.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			text, err := io.ReadAll(entries)
			check(t, err)
			files[path.Clean(header.Name)] = file{header.Mode, string(text), header.Linkname}
		}
	}
	return config, files
}

// expectFiles wants these files among the others. The zero file stands for an absent one.
func expectFiles(t *testing.T, image string, got, want map[string]file) {
	t.Helper()
	for at, f := range want {
		if got[at] != f {
			t.Errorf("%s has %s as %+v, want %+v", image, at, got[at], f)
		}
	}
}
