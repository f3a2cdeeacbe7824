package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/archive"
	"github.com/podproof/podproof/internal/harness/artifacts"
	"github.com/podproof/podproof/internal/run"
)

func (c *cli) sonobuoy() *cobra.Command {
	var o run.Options
	cmd := &cobra.Command{
		Use: "sonobuoy", Short: "Run as a plugin of Sonobuoy's, with the flags of run", Args: cobra.NoArgs, Hidden: true,
		RunE: c.action(func(cmd *cobra.Command, _ []string) (int, error) {
			return report.ExitOK, runAsPlugin(cmd.Context(), o, cmd.OutOrStdout())
		}),
	}
	addRunFlags(cmd, &o)
	return cmd
}

// runAsPlugin is a run as a plugin of Sonobuoy's: on the cluster that it is in, with
// progress and results handed to Sonobuoy's worker. Those carry the verdict, so
// it fails only if it cannot hand them over.
func runAsPlugin(ctx context.Context, o run.Options, out io.Writer) error {
	results := cmp.Or(os.Getenv("SONOBUOY_RESULTS_DIR"), "/tmp/sonobuoy/results")
	dir, err := artifacts.Make(filepath.Join(results, "podproof"))
	if err != nil {
		return err
	}
	o.Existing.InCluster, o.Artifacts = true, string(dir)
	var update progressUpdate
	o.Progress = func(spec string, result guarantee.Result, total int) {
		update.add(spec, result, total)
		update.post()
	}
	if _, problem := run.Run(ctx, o, out); problem != nil {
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

// progressUpdate is what Sonobuoy's worker takes. It shows Completed as passes.
type progressUpdate struct {
	Message   string   `json:"msg"`
	Total     int      `json:"total"`
	Completed int      `json:"completed"`
	Failures  []string `json:"failures"`

	skipped int
}

func (u *progressUpdate) add(spec string, result guarantee.Result, total int) {
	switch result {
	case guarantee.Held:
		u.Completed++
	case guarantee.Violated, guarantee.Inconclusive:
		u.Failures = append(u.Failures, spec)
	default:
		u.skipped++
	}
	u.Message, u.Total = string(result)+": "+spec, total-u.skipped
}

// post ignores failures: progress is a courtesy, and may be switched off.
func (u *progressUpdate) post() {
	url := "http://localhost:" + cmp.Or(os.Getenv("SONOBUOY_PROGRESS_PORT"), "8099") + "/progress"
	body, _ := json.Marshal(u)
	if response, err := (&http.Client{Timeout: time.Second}).Post(url, "application/json", bytes.NewReader(body)); err == nil {
		_ = response.Body.Close()
	}
}
