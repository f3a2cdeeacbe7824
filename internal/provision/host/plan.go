package host

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/provision/engine"
)

// Plan is how a cluster gets made on a machine.
type Plan struct {
	Engine engine.Kind
	// CannotBuild says why the node image cannot be built here, or is empty.
	CannotBuild string
	// Install lists the packages that podproof will install itself.
	Install []string
	// Problems are what the user must mend first, each with its remedy.
	Problems []string
}

// Plan decides how to make a cluster. build is the system of the node image that is wanted, if one is.
func (f Facts) Plan(build *nodeimage.System) Plan {
	p := Plan{Engine: engine.Docker}
	if build != nil && !f.Present["golang"] {
		p.Problems = append(p.Problems, "Go is not on $PATH. Install it from https://go.dev/doc/install")
	}
	if f.DockerProblem != nil {
		p.Engine = engine.Podman
		f.planPodman(&p)
	}
	if build != nil {
		f.planImage(&p, build.Runtime)
	}
	return p
}

func (f Facts) mayInstall() bool {
	return f.Root && f.is("debian")
}

func (f Facts) planPodman(p *Plan) {
	if f.OS != "linux" {
		p.Problems = append(p.Problems, fmt.Sprintf("Docker is needed on %s, but %v.", f.OS, f.DockerProblem))
		return
	}
	missing := f.missing("podman", "netavark", "aardvark-dns", "runc", "iptables", "iproute2", "util-linux")
	switch {
	case f.mayInstall():
		p.Install = append(p.Install, missing...)
	case len(missing) > 0:
		p.Problems = append(p.Problems, "Podman or its helpers are missing. Run: "+f.installCommand(missing))
	}
	if !f.Root {
		p.Problems = append(p.Problems, `Podman needs root for a network namespace. Start Docker, or run: sudo env "PATH=$PATH" make e2e`)
	}
}

func (f Facts) planImage(p *Plan, runtime nodeimage.Runtime) {
	missing := f.missing("mmdebstrap", "debian-archive-keyring")
	if runtime != nodeimage.Containerd17 {
		missing = append(missing, f.missing("gcc", "libc6-dev", "pkgconf", "libseccomp-dev")...) // runc is partly in C.
	}
	if !f.Root {
		missing = append(missing, f.missing("uidmap")...) // mmdebstrap then works in a user namespace.
	}
	switch {
	case f.OS != "linux":
		p.CannotBuild = "building one needs Linux"
	case f.mayInstall():
		p.Install = append(p.Install, missing...)
	case len(missing) > 0 && f.is("debian"):
		p.CannotBuild = "to build one, run: " + f.installCommand(missing)
	case len(missing) > 0:
		p.CannotBuild = "building one needs Debian's " + strings.Join(missing, " and ")
	}
}

func (f Facts) installCommand(packages []string) string {
	list := strings.Join(packages, " ")
	switch {
	case f.is("debian"):
		return "sudo apt-get update && sudo apt-get install -y --no-install-recommends " + list
	case f.is("fedora"), f.is("rhel"):
		return "sudo dnf install -y " + strings.Replace(list, "iproute2", "iproute", 1)
	case f.is("arch"):
		return "sudo pacman -S --needed " + list
	case f.is("suse"):
		return "sudo zypper install -y " + list
	case f.is("alpine"):
		return "sudo apk add " + list
	default:
		return "your package manager's install command for " + list
	}
}

// Install installs Debian packages.
func Install(ctx context.Context, packages []string) error {
	for _, args := range [][]string{{"update"}, append([]string{"install", "-y", "--no-install-recommends"}, packages...)} {
		cmd := command.New(ctx, "apt-get", append([]string{"-o", "DPkg::Lock::Timeout=300"}, args...)...)
		cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		if _, err := command.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}
