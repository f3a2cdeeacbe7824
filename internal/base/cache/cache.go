// Package cache stores what podproof builds outside the checkout, named by the
// content it was built from.
package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// EnvVar names the variable that moves the cache.
const EnvVar = "PODPROOF_CACHE"

// Dir is the cache's root folder.
type Dir string

// Default returns $PODPROOF_CACHE, or podproof's folder in the user's cache.
func Default() (Dir, error) {
	if dir := os.Getenv(EnvVar); dir != "" {
		abs, err := filepath.Abs(dir)
		return Dir(abs), err
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder; set %s: %w", EnvVar, err)
	}
	return Dir(filepath.Join(base, "podproof")), nil
}

// Path joins names onto the root.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Key names an entry by everything that goes into it.
func Key(inputs ...string) string {
	sum := sha256.New()
	for _, input := range inputs {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(input), input)
	}
	return hex.EncodeToString(sum.Sum(nil))[:16]
}

// FileKey names an entry by the content of a file. It is the SHA-256, in hexadecimal.
func FileKey(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Ensure returns the folder of the named entry, and calls build to fill it if
// it is absent. An entry appears whole or not at all, and two processes that
// want the same one build it once.
func (d Dir) Ensure(ctx context.Context, name string, build func(dir string) error) (string, error) {
	unlock, err := d.Lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()

	entry := d.Path("builds", name)
	if d.Has(name) {
		return entry, nil
	}
	partial, remove, err := d.Scratch(name)
	if err != nil {
		return "", err
	}
	defer remove()
	if err := build(partial); err != nil {
		return "", err
	}
	return entry, os.Rename(partial, entry)
}

// Has reports whether the named entry is there.
func (d Dir) Has(name string) bool {
	_, err := os.Stat(d.Path("builds", name))
	return err == nil
}

// Scratch makes a folder for a build, whose lock the caller holds. The programs
// of a run that was killed may still be writing, so no two builds have one folder.
func (d Dir) Scratch(name string) (dir string, remove func(), err error) {
	partials := d.Path("builds", name+".partial")
	remove = func() { _ = os.RemoveAll(partials) } // The next build removes what is left.
	remove()
	dir = filepath.Join(partials, rand.Text())
	return dir, remove, os.MkdirAll(dir, 0o755)
}

// Lock waits for the named lock. It is freed by unlock or when the process dies.
func (d Dir) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(d.Path("locks"), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write to the cache (%s moves it): %w", EnvVar, err)
	}
	lock := flock.New(d.Path("locks", name))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}
