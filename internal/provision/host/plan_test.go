package host

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/provision/engine"
)

// system is an operating system, and the lines of its os-release that matter.
type system struct{ os, release string }

var (
	debian  = system{"linux", "VERSION_ID=\"13\"\nID=debian\n"}
	ubuntu  = system{"linux", "ID=ubuntu\nID_LIKE=debian\n"}
	fedora  = system{"linux", "ID=fedora\nVARIANT_ID=workstation\n"}
	rocky   = system{"linux", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n"}
	unknown = system{os: "linux"}
	macOS   = system{os: "darwin"}
)

func TestPlan(t *testing.T) {
	const apt = "sudo apt-get update && sudo apt-get install -y --no-install-recommends "
	imageTools := []string{"mmdebstrap", "debian-archive-keyring"}
	for _, tc := range []struct {
		name                   string
		system                 system
		root, docker, ownImage bool
		lacks                  []string
		runtime                nodeimage.Runtime

		install []string
		// The plan's texts must contain these.
		cannotBuild string
		problems    []string
	}{
		{name: "Docker needs neither root nor Podman", system: ubuntu, docker: true, lacks: []string{"podman", "runc"}},
		{name: "root has everything", system: debian, root: true},
		{
			name: "root on Debian installs what is missing", system: debian, root: true,
			lacks: []string{"podman", "iproute2", "mmdebstrap"}, install: []string{"podman", "iproute2", "mmdebstrap"},
		},
		{
			name: "root on Ubuntu with Docker installs no Podman", system: ubuntu, root: true, docker: true,
			lacks: append([]string{"podman"}, imageTools...), install: imageTools,
		},
		{name: "the user's image needs no image tools", system: debian, root: true, ownImage: true, lacks: imageTools},
		{
			name: "a user on Ubuntu with Docker is told how to build", system: ubuntu, docker: true,
			lacks: imageTools, cannotBuild: apt + "mmdebstrap debian-archive-keyring",
		},
		{name: "runc needs a C compiler", system: ubuntu, docker: true, lacks: []string{"gcc"}, cannotBuild: apt + "gcc"},
		{name: "Debian's runtime needs none", system: ubuntu, docker: true, lacks: []string{"gcc"}, runtime: nodeimage.Containerd17},
		{name: "the user's image needs no Go", system: ubuntu, docker: true, ownImage: true, lacks: []string{"golang"}},
		{name: "Podman needs root", system: debian, problems: []string{"needs root"}},
		{
			name: "a user on Debian gets the command", system: debian,
			lacks: []string{"podman", "netavark"}, problems: []string{apt + "podman netavark", "needs root"},
		},
		{
			name: "root on Fedora gets the command, with Fedora's names", system: fedora, root: true,
			lacks: []string{"podman", "iproute2", "util-linux"}, problems: []string{"sudo dnf install -y podman iproute util-linux"},
		},
		{name: "Rocky is like Fedora", system: rocky, root: true, lacks: []string{"runc"}, problems: []string{"sudo dnf install -y runc"}},
		{name: "Fedora with Docker takes the published image", system: fedora, docker: true, lacks: imageTools, cannotBuild: "needs Debian's mmdebstrap"},
		{name: "an unknown Linux gets the names", system: unknown, root: true, lacks: []string{"podman"}, problems: []string{"install command for podman"}},
		{name: "macOS with Docker takes the published image", system: macOS, docker: true, lacks: imageTools, cannotBuild: "needs Linux"},
		{name: "macOS without Docker", system: macOS, ownImage: true, problems: []string{"Docker is needed on darwin, but it is not installed"}},
		{name: "Go is never installed for the user", system: debian, root: true, lacks: []string{"golang"}, problems: []string{"go.dev/doc/install"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			facts := Facts{OS: tc.system.os, Distros: distros(tc.system.release), Root: tc.root, Present: map[string]bool{}}
			for pkg := range tools {
				facts.Present[pkg] = !slices.Contains(tc.lacks, pkg)
			}
			wantEngine := engine.Docker
			if !tc.docker {
				facts.DockerProblem, wantEngine = errors.New("it is not installed"), engine.Podman
			}

			build := &nodeimage.System{Runtime: tc.runtime}
			if tc.ownImage {
				build = nil
			}
			plan := facts.Plan(build)
			if plan.Engine != wantEngine {
				t.Errorf("Engine = %s, want %s", plan.Engine, wantEngine)
			}
			if !slices.Equal(plan.Install, tc.install) {
				t.Errorf("Install = %q, want %q", plan.Install, tc.install)
			}
			if (plan.CannotBuild == "") != (tc.cannotBuild == "") || !strings.Contains(plan.CannotBuild, tc.cannotBuild) {
				t.Errorf("CannotBuild = %q, want %q", plan.CannotBuild, tc.cannotBuild)
			}
			if !slices.EqualFunc(plan.Problems, tc.problems, strings.Contains) {
				t.Errorf("Problems = %q, want %q", plan.Problems, tc.problems)
			}
		})
	}
}
