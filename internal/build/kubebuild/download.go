package kubebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
)

const (
	// MirrorVar names the variable that says where release binaries come from. The value Off turns downloads off.
	MirrorVar = "PODPROOF_RELEASE_MIRROR"
	// Off is a value of MirrorVar.
	Off = "off"

	publisher = "https://dl.k8s.io/release"
	// longestSilence is how long a server may send nothing.
	longestSilence = 20 * time.Second
	// maxDigestSize allows for a file name after the digest, and maxProgramSize is several times any program's.
	maxDigestSize, maxProgramSize = 1 << 10, 1 << 30
)

var sha256Text = regexp.MustCompile(`^[0-9a-f]{64}\b`)

// unavailableError is a failure to download that is no sign of wrong content, so another source may be tried.
type unavailableError struct{ error }

// mirror returns the URL that releases are under, or nil if downloads are off.
func mirror() (*url.URL, error) {
	setting := cmp.Or(strings.TrimSpace(os.Getenv(MirrorVar)), publisher)
	if strings.EqualFold(setting, Off) {
		return nil, nil
	}
	root, err := url.Parse(setting)
	if err != nil || root.Host == "" || root.Scheme != "http" && root.Scheme != "https" {
		// The value is not shown, as it may hold a password.
		return nil, fmt.Errorf("$%s is neither %q nor a URL such as https://mirror.example/release", MirrorVar, Off)
	}
	return root, nil
}

// Origin says where a release that the cache lacks would come from. It fails if MirrorVar has a value that it cannot have.
func Origin() (string, error) {
	root, err := mirror()
	if root == nil {
		return "compiled, since $" + MirrorVar + " is " + Off, err
	}
	return "downloaded from " + root.Redacted() + " ($" + MirrorVar + "), or else compiled", nil
}

// download puts a release's published programs in dir.
func download(ctx context.Context, log *progress.Log, version, dir string) error {
	root, err := mirror()
	if err != nil {
		return err
	}
	if root == nil {
		return unavailableError{errors.New("$" + MirrorVar + " is " + Off)}
	}
	folder := root.JoinPath(version, "bin", "linux", runtime.GOARCH)
	return log.Step("Downloading from "+folder.Redacted(), func() error {
		for _, program := range kubernetesPrograms {
			if err := downloadProgram(ctx, folder, program, dir); err != nil {
				return err
			}
		}
		source, err := fromFolder(ctx, dir)
		if err == nil && source.Version != version {
			err = fmt.Errorf("the programs are those of %s", source.Version)
		}
		return err
	})
}

func downloadProgram(ctx context.Context, folder *url.URL, program, dir string) error {
	var digestFile strings.Builder
	if err := get(ctx, folder.JoinPath(program+".sha256"), &digestFile, maxDigestSize); err != nil {
		return err
	}
	want := sha256Text.FindString(strings.ToLower(strings.TrimSpace(digestFile.String())))
	if want == "" { // A proxy's own page, say.
		return unavailableError{fmt.Errorf("%s.sha256 holds no SHA-256 digest", program)}
	}
	file, err := os.OpenFile(filepath.Join(dir, program), os.O_CREATE|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	if err := cmp.Or(get(ctx, folder.JoinPath(program), file, maxProgramSize), file.Close()); err != nil {
		return err
	}
	got, err := cache.FileKey(file.Name())
	if err == nil && got != want {
		err = fmt.Errorf("%s has the SHA-256 %s, and its published digest is %s; nothing was kept, and %s=%s compiles it instead", program, got, want, MirrorVar, Off)
	}
	return err
}

// get copies up to limit bytes, and gives up on a server that goes silent.
func get(ctx context.Context, from *url.URL, to io.Writer, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("nothing came for %s", longestSilence)) })
	defer silence.Stop()
	unavailable := func(err error) error { return unavailableError{fmt.Errorf("%s: %w", path.Base(from.Path), err)} }

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return unavailable(errors.New(response.Status))
	}
	if _, err := io.Copy(io.MultiWriter(to, resetting{silence}), io.LimitReader(response.Body, limit)); err != nil {
		return unavailable(fmt.Errorf("the download was cut short: %w", err))
	}
	return nil
}

// resetting restarts its timer whenever it is written to.
type resetting struct{ *time.Timer }

func (r resetting) Write(data []byte) (int, error) {
	r.Reset(longestSilence)
	return len(data), nil
}
