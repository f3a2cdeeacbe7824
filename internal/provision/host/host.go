// Package host finds out what a machine offers for running a cluster, and
// installs what is missing where it may.
package host

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/podproof/podproof/internal/provision/engine"
)

// Facts is what podproof needs to know about a machine.
type Facts struct {
	OS string
	// Distros is the distribution's ID and those it is like, from os-release.
	Distros []string
	Root    bool
	// DockerProblem is why Docker cannot be used, or nil.
	DockerProblem error
	// Present holds the Debian package name of each tool that was found.
	Present map[string]bool
}

// tools maps a Debian package to the program or file that shows it is there.
var tools = map[string]string{
	"golang":                 "go",
	"podman":                 "podman",
	"netavark":               "netavark",
	"aardvark-dns":           "aardvark-dns",
	"runc":                   "runc",
	"iptables":               "iptables",
	"iproute2":               "ip",
	"util-linux":             "nsenter",
	"uidmap":                 "newuidmap",
	"gcc":                    "gcc",
	"libc6-dev":              "/usr/include/stdio.h",
	"pkgconf":                "pkg-config",
	"libseccomp-dev":         "/usr/include/seccomp.h",
	"mmdebstrap":             "mmdebstrap",
	"debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
}

// Inspect looks at this machine.
func Inspect(ctx context.Context) Facts {
	release, _ := os.ReadFile("/etc/os-release") // Absent on macOS.
	f := Facts{OS: runtime.GOOS, Distros: distros(string(release)), Root: os.Geteuid() == 0, Present: map[string]bool{}}
	for pkg, tool := range tools {
		f.Present[pkg] = present(tool)
	}
	f.DockerProblem = engine.CheckDocker(ctx)
	return f
}

func present(tool string) bool {
	if _, err := exec.LookPath(tool); err == nil {
		return true
	}
	return slices.ContainsFunc(append([]string{"/"}, engine.HelperDirs...), func(dir string) bool {
		info, err := os.Stat(filepath.Join(dir, tool))
		return err == nil && !info.IsDir()
	})
}

func distros(osRelease string) []string {
	var ids []string
	for line := range strings.Lines(osRelease) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key == "ID" || key == "ID_LIKE" {
			ids = append(ids, strings.Fields(strings.Trim(value, `"'`))...)
		}
	}
	return ids
}

func (f Facts) is(distro string) bool {
	return slices.Contains(f.Distros, distro)
}

func (f Facts) missing(packages ...string) []string {
	return slices.DeleteFunc(packages, func(pkg string) bool { return f.Present[pkg] })
}
