package framework

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// logsInterval paces the copying of containers' logs. A kubelet removes them with their containers, and keeps only one earlier run.
const logsInterval = 2 * time.Second

// ContainerLogs copies the log of each run of the spec's containers into the artifacts folder.
type ContainerLogs struct {
	node *Node
	mu   sync.Mutex
	// copied holds the text of each file, by its path on the node, and sizes what it measured then.
	copied map[string]string
	sizes  map[node.LogFile]bool
}

// KeepContainerLogs goes on copying until the spec ends.
func (n *Node) KeepContainerLogs() *ContainerLogs {
	l := &ContainerLogs{node: n, copied: map[string]string{}, sizes: map[node.LogFile]bool{}}
	n.run.recorder.Poll(logsInterval, func(ctx context.Context) { _ = l.copy(ctx) }) // It fails while the node is down.
	n.run.onCleanUp(endFaults, func(ctx context.Context) error {
		_ = l.copy(ctx) // The earlier copies stand.
		return nil
	})
	return l
}

func (l *ContainerLogs) copy(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, scaled(outcomeTimeout))
	defer cancel()
	files, errs := l.node.inside.LogFiles(ctx, l.node.run.Namespace)
	for _, f := range files {
		if l.sizes[f] || strings.HasPrefix(f.Pod, protocol.OwnPrefix) {
			continue
		}
		text, err := l.node.inside.ReadLog(ctx, f)
		l.sizes[f] = err == nil
		if text = target.Secrets.Text(text); strings.HasPrefix(l.copied[f.Path], text) { // A power cut may have shortened it.
			continue
		}
		l.copied[f.Path] = text
		dir := filepath.Join(target.Artifacts, report.ContainerLogsDir, fmt.Sprintf("%s.%.8s", f.Pod, f.UID))
		errs = errors.Join(errs, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s.%d.log", f.Container, f.Restarts)), []byte(text+"\n"), 0o644))
	}
	return errs
}

// LastLines returns the end of what a container printed, in the latest run that printed anything.
func (l *ContainerLogs) LastLines(ctx context.Context, pod, container string, count int) (lines []string) {
	_ = l.copy(ctx) // The earlier copies stand.
	l.mu.Lock()
	defer l.mu.Unlock()
	latest := node.LogFile{Restarts: -1}
	for f := range l.sizes {
		if f.Pod == pod && f.Container == container && f.Restarts > latest.Restarts && l.copied[f.Path] != "" {
			latest = f
		}
	}
	for line := range strings.Lines(l.copied[latest.Path]) {
		// The runtime puts a time, a stream and a tag first.
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		lines = append(lines, fmt.Sprintf("%.300s", fields[len(fields)-1]))
	}
	return lines[max(0, len(lines)-count):]
}
