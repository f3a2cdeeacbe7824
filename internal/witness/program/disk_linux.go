package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// The request that shuts a file system down, and its flag for writing the log of names and sizes first, but no file's data.
const (
	shutDown     = 0x8004587d
	keepOnlyLogs = 1
)

// dropWrites shuts down the file system of a folder, as a power cut would. On any
// other than the image's that would take a real disk down, so it checks the very file that it acts on.
func dropWrites(dir, image string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	var stat unix.Stat_t
	if err := unix.Fstat(int(folder.Fd()), &stat); err != nil {
		return err
	}
	device := uint64(stat.Dev) //nolint:unconvert // It is narrower on some architectures.
	backing, _ := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(device), unix.Minor(device)))
	if image == "" || strings.TrimSpace(string(backing)) != image {
		return fmt.Errorf("%s is not on a loop device of the image %s, so it is left alone", dir, image)
	}
	return unix.IoctlSetPointerInt(int(folder.Fd()), shutDown, keepOnlyLogs)
}
