package cri

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// EndpointEnv names the runtime's socket and ends the search, as it does for crictl.
const EndpointEnv = "CONTAINER_RUNTIME_ENDPOINT"

var usualSockets = []string{"/run/containerd/containerd.sock", "/run/crio/crio.sock", "/var/run/crio/crio.sock"}

// FindEndpoint returns the runtime's socket on the node whose files are under
// root: the one that the running kubelet was given, or else a usual one.
func FindEndpoint(root string) (string, error) {
	if endpoint := kubeletEndpoint(root); endpoint != "" {
		return endpoint, nil
	}
	for _, socket := range usualSockets {
		if _, err := os.Stat(filepath.Join(root, socket)); err == nil {
			return socket, nil
		}
	}
	return "", fmt.Errorf("no running kubelet names the runtime's socket, and it is none of %s", strings.Join(usualSockets, ", "))
}

// kubeletEndpoint follows the kubelet's own order: the flag, the last drop-in, the file.
func kubeletEndpoint(root string) string {
	process := findKubelet(root)
	if process == "" {
		return ""
	}
	args := strings.Split(read(filepath.Join(process, "cmdline")), "\x00")
	locate := func(name string) string {
		if filepath.IsAbs(name) {
			return filepath.Join(root, name)
		}
		return process + "/cwd/" + name
	}
	var configured string
	if file := flag(args, "--config"); file != "" {
		configured = endpointIn(locate(file))
	}
	if dir := flag(args, "--config-dir"); dir != "" {
		_ = filepath.WalkDir(locate(dir), func(file string, _ fs.DirEntry, _ error) error {
			if filepath.Ext(file) == ".conf" {
				configured = cmp.Or(endpointIn(file), configured)
			}
			return nil
		})
	}
	return cmp.Or(flag(args, "--container-runtime-endpoint"), configured)
}

// findKubelet returns the kubelet's folder in /proc. One in another PID
// namespace belongs to a cluster that runs inside a pod.
func findKubelet(root string) string {
	namespace := func(process string) string {
		link, _ := os.Readlink(filepath.Join(process, "ns", "pid"))
		return link
	}
	processes, _ := filepath.Glob(filepath.Join(root, "proc", "[0-9]*"))
	for _, process := range processes {
		if read(filepath.Join(process, "comm")) == "kubelet\n" && namespace(process) == namespace(filepath.Join(root, "proc", "self")) {
			return process
		}
	}
	return ""
}

func flag(args []string, name string) (value string) {
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(arg, name+"="); ok {
			value = rest
		} else if arg == name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// endpointIn reads one field of a YAML or JSON file, which is not worth a parser in every container.
func endpointIn(file string) string {
	field := regexp.MustCompile(`(?m)(?:^|^[^#\n]*[{,])[ \t]*"?containerRuntimeEndpoint"?[ \t]*:[ \t]*["']?([^\s"',}#]+)`)
	if match := field.FindStringSubmatch(read(file)); match != nil {
		return match[1]
	}
	return ""
}

// read returns nothing for a file that is gone, as a process's may be.
func read(file string) string {
	content, _ := os.ReadFile(file)
	return string(content)
}
