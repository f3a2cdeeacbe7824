// Command program is the witness: the program, probes and hooks of each
// container of package workload, the reader of a node's runtime, its drivers, and its
// agent. It lies in the folder of the journal that it writes.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/podproof/podproof/internal/witness/cri"
	"github.com/podproof/podproof/internal/witness/driver"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// broken is the exit code when the witness itself fails.
const broken = 125

// errFail ends a command whose answer is fail.
var errFail = errors.New(fail)

func main() {
	err := dispatch(os.Args[1:])
	if err == nil {
		return
	}
	printError(err)
	if ended, ok := errors.AsType[*exec.ExitError](err); ok && ended.Exited() {
		os.Exit(ended.ExitCode())
	}
	if errors.Is(err, errFail) {
		os.Exit(1)
	}
	os.Exit(broken)
}

func printError(err error) {
	fmt.Fprintln(os.Stderr, "witness:", err)
}

func dispatch(args []string) error {
	if len(args) == 0 {
		return runContainer()
	}
	switch name, rest := args[0], args[1:]; {
	case name == protocol.Probe && len(rest) == 2:
		return runProbe(rest[0], rest[1])
	case name == protocol.Hook && len(rest) >= 2 && rest[1] == "--":
		return runHook(rest[0], rest[2:])
	case name == protocol.Pause && len(rest) == 2:
		return pause(rest[0], rest[1])
	case name == protocol.Runtime && len(rest) == 2:
		return printRuntime(rest[0], rest[1])
	case name == protocol.Remove && len(rest) == 4:
		return removeContainer(rest[0], rest[1], rest[2], rest[3])
	case name == protocol.Owners && len(rest) == 1:
		return printOwners(rest[0])
	case name == protocol.Driver && len(rest) == 4:
		return driver.Driver{Kind: rest[0], Name: rest[1], Node: rest[2], KubeletRoot: rest[3], Dir: filepath.Dir(os.Args[0])}.Serve()
	case name == protocol.PodResources && len(rest) == 2:
		return printPodResources(rest[0], rest[1])
	case name == protocol.Pods && len(rest) == 2:
		return printPods(rest[0], rest[1])
	case name == protocol.Proxy && len(rest) == 3:
		return cri.Proxy(rest[0], rest[1], filepath.Dir(os.Args[0]), rest[2])
	case name == protocol.DropWrites && len(rest) == 2:
		return dropWrites(rest[0], rest[1])
	case name == protocol.Threads && len(rest) == 1:
		return holdThreads(rest[0])
	case name == protocol.Check:
		return nil
	case name == protocol.Connect:
		return connectAgent(rest)
	case name == protocol.Agent && len(rest) == 0:
		return runAgent()
	}
	return fmt.Errorf("%q is not a command", args)
}

func removeContainer(endpoint, namespace, pod, container string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return cri.RemoveExited(ctx, endpoint, namespace, pod, container)
}

func printRuntime(endpoint, namespace string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	containers, containersErr := cri.Containers(ctx, endpoint, namespace)
	sandboxes, sandboxesErr := cri.LiveSandboxes(ctx, endpoint, namespace)
	images, imagesErr := cri.OwnImages(ctx, endpoint)
	if err := cmp.Or(containersErr, sandboxesErr, imagesErr); err != nil {
		return fmt.Errorf("asking the runtime at %s: %w", endpoint, err)
	}
	return json.NewEncoder(os.Stdout).Encode(struct {
		Containers []cri.Container `json:"containers"`
		Sandboxes  map[string]int  `json:"sandboxes"`
		Images     []string        `json:"images"`
	}{containers, sandboxes, images})
}

func printOwners(endpoint string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return cri.PrintOwners(ctx, os.Stdout, endpoint)
}

func printPodResources(kubeletRoot, namespace string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	held, err := driver.PodResources(ctx, kubeletRoot, namespace)
	if err != nil {
		return fmt.Errorf("asking the kubelet's pod-resources API: %w", err)
	}
	return json.NewEncoder(os.Stdout).Encode(held)
}

func printPods(kubeletRoot, namespace string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	pods, err := driver.Pods(ctx, kubeletRoot, namespace)
	if err != nil {
		return fmt.Errorf("asking the kubelet's Pods API: %w", err)
	}
	return json.NewEncoder(os.Stdout).Encode(pods)
}
