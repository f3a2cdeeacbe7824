package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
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
	dir, err := os.MkdirTemp("", "podproof-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m := kubebuild.Module{Dir: dir, Version: kubebuild.Version}
	if err := m.WriteFile("probe.go", "package main\n\nfunc main() {}\n"); err != nil {
		return err
	}
	if err := m.Build(ctx, "probe.go", filepath.Join(dir, "probe")); err != nil {
		return err
	}
	archive := filepath.Join(dir, "probe.tar")
	if _, err := command.Run(ctx, "tar", "-cf", archive, "-C", dir, "probe"); err != nil {
		return err
	}
	image := "localhost/podproof/probe:" + strings.ToLower(rand.Text())
	if _, err := command.Run(ctx, "docker", "import", archive, image); err != nil {
		return err
	}
	defer func() { _, _ = command.Run(context.WithoutCancel(ctx), "docker", "rmi", "--force", image) }()
	_, err = command.Run(ctx, "docker", "run", "--rm", "--privileged", "--network=none", "--pull=never", image, "/probe")
	return err
}
