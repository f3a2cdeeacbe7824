package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing/fstest"
	"time"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/witness"
	"github.com/podproof/podproof/internal/witness/protocol"
)

const dockerAnswerTimeout = 15 * time.Second

// CheckDocker returns why Docker cannot hold a cluster, or nil. An engine that
// answers may still be unable to start a privileged container, so it runs one,
// from an image made on the spot.
func CheckDocker(ctx context.Context) error {
	if _, err := exec.LookPath("docker"); err != nil {
		return errors.New("it is not installed")
	}
	answer, cancel := context.WithTimeout(ctx, dockerAnswerTimeout)
	defer cancel()
	if _, err := command.Run(answer, "docker", "version", "--format", "{{.Server.Version}}"); err != nil {
		return fmt.Errorf("no engine answers `docker version`: %w", err)
	}
	if err := runPrivileged(ctx); err != nil {
		return fmt.Errorf("it cannot run a privileged container: %w", err)
	}
	return nil
}

func runPrivileged(ctx context.Context) error {
	program, err := witness.Binary(ctx, runtime.GOARCH)
	if err != nil {
		return err
	}
	// Docker refuses the extended attributes that some systems' tar would add.
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	if err := errors.Join(files.AddFS(fstest.MapFS{protocol.Program: {Data: program, Mode: 0o755}}), files.Close()); err != nil {
		return err
	}
	image := "localhost/podproof/probe:" + strings.ToLower(rand.Text())
	load := command.New(ctx, "docker", "import", "-", image)
	load.Stdin = &archive
	if _, err := command.Output(load); err != nil {
		return err
	}
	defer func() { _, _ = command.Run(context.WithoutCancel(ctx), "docker", "rmi", "--force", image) }()
	_, err = command.Run(ctx, "docker", "run", "--rm", "--privileged", "--network=none", "--pull=never", image, "/"+protocol.Program, protocol.Check)
	return err
}
