package cache_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
)

func writeProgram(dir string) error {
	return os.WriteFile(filepath.Join(dir, "program"), []byte("built"), 0o644)
}

func TestEnsureBuildsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := cache.Dir(t.TempDir())
		var builds atomic.Int32
		ensure := func() {
			dir, err := store.Ensure(t.Context(), "kubelet", func(dir string) error {
				builds.Add(1)
				<-time.After(time.Second)
				return writeProgram(dir)
			})
			if content, _ := os.ReadFile(filepath.Join(dir, "program")); err != nil || string(content) != "built" {
				t.Errorf("Ensure gave a program of %q and the error %v", content, err)
			}
		}
		var atOnce sync.WaitGroup
		for range 4 {
			atOnce.Go(ensure)
		}
		atOnce.Wait()
		ensure()
		if n := builds.Load(); n != 1 {
			t.Errorf("it was built %d times", n)
		}
	})
}

func TestEnsureKeepsNothingOfABrokenBuild(t *testing.T) {
	errCompiler := errors.New("the compiler failed")
	store := cache.Dir(t.TempDir())
	_, err := store.Ensure(t.Context(), "kubelet", func(dir string) error { return errors.Join(writeProgram(dir), errCompiler) })
	if !errors.Is(err, errCompiler) {
		t.Errorf("Ensure = %v, want the build's error", err)
	}
	if left, _ := os.ReadDir(store.Path("builds")); len(left) > 0 {
		t.Errorf("the broken build left %v", left)
	}
}

func TestEnsureTakesNothingFromAKilledBuild(t *testing.T) {
	store := cache.Dir(t.TempDir())
	var abandoned string
	_, _ = store.Ensure(t.Context(), "kubelet", func(dir string) error {
		abandoned = dir
		return errors.New("the run is gone")
	})
	// A killed run leaves its folder, and its compiler goes on writing there.
	scribble := func() error {
		return errors.Join(os.MkdirAll(abandoned, 0o755), os.WriteFile(filepath.Join(abandoned, "half"), nil, 0o644))
	}
	if err := scribble(); err != nil {
		t.Fatal(err)
	}
	dir, err := store.Ensure(t.Context(), "kubelet", func(dir string) error { return errors.Join(scribble(), writeProgram(dir)) })
	if files, _ := os.ReadDir(dir); err != nil || len(files) != 1 || files[0].Name() != "program" {
		t.Errorf("the next build holds %v, want its program alone: %v", files, err)
	}
	if left, _ := os.ReadDir(store.Path("builds")); len(left) != 1 {
		t.Errorf("the cache has %v, want the entry alone", left)
	}
}

func TestLockHoldsUpOnlyItsOwnName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := cache.Dir(t.TempDir())
		unlock, err := store.Lock(t.Context(), "kubelet")
		if err != nil {
			t.Fatal(err)
		}
		defer unlock()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := store.Ensure(ctx, "etcd", writeProgram); err != nil {
			t.Errorf("another entry: %v", err)
		}
		if _, err := store.Ensure(ctx, "kubelet", writeProgram); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the locked entry: %v, want a wait until the deadline", err)
		}
	})
}

func TestUnusableCacheSaysHowToMoveIt(t *testing.T) {
	dir := t.TempDir()
	if err := writeProgram(dir); err != nil {
		t.Fatal(err)
	}
	_, err := cache.Dir(filepath.Join(dir, "program")).Ensure(t.Context(), "kubelet", writeProgram)
	if err == nil || !strings.Contains(err.Error(), cache.EnvVar) {
		t.Errorf("Ensure = %v, want an error that names %s", err, cache.EnvVar)
	}
}

func TestDefault(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CACHE_HOME", "")
	users, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{"": filepath.Join(users, "podproof"), dir: dir, "relative": filepath.Join(dir, "relative")} {
		t.Setenv(cache.EnvVar, value)
		if got, err := cache.Default(); err != nil || string(got) != want {
			t.Errorf("with %s=%q, Default = %q, %v; want %q", cache.EnvVar, value, got, err, want)
		}
	}
}

func TestKeysTellInputsApart(t *testing.T) {
	seen := map[string][]string{}
	for _, inputs := range [][]string{nil, {""}, {"ab"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {"1:a1:b"}} {
		key := cache.Key(inputs...)
		if other, taken := seen[key]; taken {
			t.Errorf("%q and %q share a key", inputs, other)
		}
		seen[key] = inputs
	}
}

func TestFileKeyFollowsContent(t *testing.T) {
	key := func(content string) string {
		path := filepath.Join(t.TempDir(), "kubelet")
		writeErr := os.WriteFile(path, []byte(content), 0o644)
		key, err := cache.FileKey(path)
		if err := errors.Join(writeErr, err); err != nil {
			t.Fatal(err)
		}
		return key
	}
	if original, copied, changed := key("one"), key("one"), key("two"); original != copied || original == changed {
		t.Errorf("a file has the key %s, its copy %s and another file %s", original, copied, changed)
	}
}
