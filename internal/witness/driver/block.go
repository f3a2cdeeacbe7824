package driver

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A block volume is a file, which has a loop device while it is staged.

func (v volumes) image(id string) string { return v.data(id) + ".img" }

func (v volumes) isBlock(id string) bool {
	_, err := os.Stat(v.image(id))
	return err == nil
}

// loopDevice returns "" for a volume that has none.
func (v volumes) loopDevice(id string) string {
	out, _ := exec.Command("losetup", "--noheadings", "--output", "NAME", "--associated", v.image(id)).Output()
	return strings.TrimSpace(string(out))
}

func (v volumes) stageBlock(id string) error {
	if v.loopDevice(id) != "" {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(v.image(id)), 0o755), run("truncate", "--size", "1M", v.image(id)), run("losetup", "--find", v.image(id)))
}

func (v volumes) unstageBlock(id string) error {
	if device := v.loopDevice(id); device != "" {
		return run("losetup", "--detach", device)
	}
	return nil
}

func isDevice(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeDevice != 0
}

func (v volumes) publishBlock(id, at string) error {
	switch device := v.loopDevice(id); {
	case device == "":
		return errNotStaged
	case isDevice(at):
		return nil
	default:
		return errors.Join(os.WriteFile(at, nil, 0o644), run("mount", "--bind", "--make-private", device, at))
	}
}
