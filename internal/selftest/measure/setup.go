package measure

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
)

// firstRelease is the commit that set-up is compared with. Its only runtime is containerd 1.7.
const firstRelease = "a685c29"

var firstSpec = regexp.MustCompile(`Running \d+ specs`)

// setUp times `make e2e` from empty caches up to its first spec: in the first release, in this checkout, and with a mirror.
func (b *bench) setUp(ctx context.Context) error {
	release, err := kubebuild.Pinned(ctx, b.store, b.log)
	if err != nil {
		return err
	}
	mirror := httptest.NewServer(serve(release))
	defer mirror.Close()
	const checkout, sameRuntime = "git ls-files -z --cached --others --exclude-standard | tar --null -T - -c", "--runtime " + string(nodeimage.Containerd17)
	for _, m := range []struct {
		seconds                   *float64
		name, files, args, mirror string
	}{
		{&b.SetUpSeconds, "compiled", checkout, sameRuntime, kubebuild.Off},
		{&b.SetUpFromMirrorSeconds, "mirror", checkout, sameRuntime, mirror.URL},
		{&b.SetUpOfFirstReleaseSeconds, firstRelease, "git archive " + firstRelease, "", kubebuild.Off},
	} {
		took, err := b.timeSetUp(ctx, m.name, m.files, "ARGS="+m.args, kubebuild.MirrorVar+"="+m.mirror)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		*m.seconds = tenths(took.Seconds())
		b.log.Printf("Set-up (%s) took %.0f s", m.name, took.Seconds())
	}
	return nil
}

// serve answers as a mirror does, for any version and platform.
func serve(release kubebuild.Release) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		program, wantsDigest := strings.CutSuffix(path.Base(r.URL.Path), ".sha256")
		if !wantsDigest {
			http.ServeFile(w, r, release.Path(program))
		} else if digest, err := cache.FileKey(release.Path(program)); err == nil {
			_, _ = fmt.Fprint(w, digest)
		}
	}
}

// timeSetUp runs make in a copy of the source, which the command files prints as a tar file. The Go modules are fetched beforehand.
func (b *bench) timeSetUp(ctx context.Context, name, files, args, mirror string) (took time.Duration, err error) {
	dir, remove, err := b.store.Scratch("bench")
	if err != nil {
		return 0, err
	}
	defer remove()
	source := filepath.Join(dir, "source")
	if _, err := command.Run(ctx, "sh", "-ec", `mkdir "$1"; `+files+` | tar -C "$1" -x; go -C "$1" mod download`, "sh", source); err != nil {
		return 0, err
	}
	env := append(os.Environ(), "GOCACHE="+filepath.Join(dir, "go"), cache.EnvVar+"="+filepath.Join(dir, "cache"), "MAKEFLAGS=", "ARTIFACTS=", mirror)
	defer func() {
		clean := command.New(context.WithoutCancel(ctx), filepath.Join(source, "bin", "podproof"), "clean", "--caches")
		clean.Env = env
		_, failed := command.Output(clean)
		err = errors.Join(err, failed)
	}()

	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := command.New(running, "make", "-C", source, "e2e", args)
	cmd.Env, cmd.WaitDelay = env, stopGrace
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	cmd.Stderr = cmd.Stdout
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	var said strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if said.WriteString(lines.Text() + "\n"); took == 0 && firstSpec.Match(lines.Bytes()) {
			took = time.Since(began)
			stop()
		}
	}
	if err := cmd.Wait(); took == 0 {
		return 0, fmt.Errorf("no spec began: %w: %s", err, command.Tail(said.String()))
	}
	return took, os.WriteFile(filepath.Join(b.dir, "set-up-"+name+".log"), []byte(said.String()), 0o644)
}
