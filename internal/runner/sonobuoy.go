package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/archive"
	"github.com/podproof/podproof/internal/artifacts"
)

// Sonobuoy is Run as a plugin of Sonobuoy's: on the cluster that it is in, with
// progress and results handed to Sonobuoy's worker. Those carry the verdict, so
// it fails only if it cannot hand them over.
func Sonobuoy(ctx context.Context, o Options, out io.Writer) error {
	results := cmp.Or(os.Getenv("SONOBUOY_RESULTS_DIR"), "/tmp/sonobuoy/results")
	dir, err := artifacts.Make(filepath.Join(results, "podproof"))
	if err != nil {
		return err
	}
	o.Existing.InCluster, o.Artifacts = true, string(dir)
	o.Progress = func(done, total int) { postProgress(ctx, done, total) }
	if _, problem := Run(ctx, o, out); problem != nil {
		// Sonobuoy would otherwise wait for results until its time ran out.
		_, _ = fmt.Fprintln(out, "podproof:", problem)
		rep := report.New(nil)
		rep.AddProblem(problem)
		dir.Write(rep)
	}
	// The worker acts on the done file as soon as it is there, so it must appear whole.
	tarball, done := filepath.Join(results, "podproof.tar.gz"), filepath.Join(results, "done")
	return errors.Join(archive.Write(tarball, os.DirFS(string(dir))), os.WriteFile(done+".new", []byte(tarball), 0o644), os.Rename(done+".new", done))
}

// postProgress ignores failures: progress is a courtesy, and may be switched off.
func postProgress(ctx context.Context, done, total int) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	url := "http://localhost:" + cmp.Or(os.Getenv("SONOBUOY_PROGRESS_PORT"), "8099") + "/progress"
	update := fmt.Sprintf(`{"msg": "running specs", "completed": %d, "total": %d}`, done, total)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(update))
	if err != nil {
		return
	}
	if response, err := http.DefaultClient.Do(request); err == nil {
		_ = response.Body.Close()
	}
}
