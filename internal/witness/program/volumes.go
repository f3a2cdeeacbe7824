package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// marker is a container's own file in an emptyDir.
type marker struct {
	volume, file string
}

// markVolumes journals whether each emptyDir still has what an earlier run left in it.
func (c *container) markVolumes() {
	for line := range strings.Lines(os.Getenv(protocol.VolumesEnv)) {
		name, dir, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if info, err := os.Stat(dir); err == nil && info.Mode()&os.ModeDevice != 0 {
			c.markDevice(name, dir)
			continue
		}
		m, state := marker{name, filepath.Join(dir, ".podproof-"+c.container)}, "kept"
		_, err := os.Stat(m.file)
		if isGone(err) {
			state, err = "new", os.WriteFile(m.file, nil, 0o644)
		}
		// A mount of a deleted folder takes no file, and the first check reports
		// it lost. Any other failure says nothing about the kubelet.
		if err != nil && !isGone(err) {
			printError(err)
			continue
		}
		c.log(volume, state+":"+name)
		c.markers = append(c.markers, m)
	}
}

// markDevice does the same for a block volume, with its first bytes.
func (c *container) markDevice(name, path string) {
	const mark = "podproof"
	device, err := os.OpenFile(path, os.O_RDWR|os.O_SYNC, 0)
	found, state := make([]byte, len(mark)), "kept"
	if err == nil {
		defer func() { _ = device.Close() }()
		_, err = device.ReadAt(found, 0)
	}
	if err == nil && string(found) != mark {
		_, err = device.WriteAt([]byte(mark), 0)
		state = "new"
	}
	if err != nil {
		printError(err)
		state = "lost"
	}
	c.log(volume, state+":"+name)
}

// checkVolumes journals each marker that has vanished, once. It asks for the
// marker by name, since the mount of a deleted folder is itself still there.
func (c *container) checkVolumes() {
	c.markers = slices.DeleteFunc(c.markers, func(m marker) bool {
		_, err := os.Stat(m.file)
		if isGone(err) {
			c.log(volume, "lost:"+m.volume)
		}
		return isGone(err)
	})
}

func isGone(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ESTALE)
}
