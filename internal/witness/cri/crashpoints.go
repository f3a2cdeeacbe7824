package cri

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/podproof/podproof/internal/witness/protocol"
)

// crashPoints keeps all its state in a folder, so that removing the folder ends them.
type crashPoints struct {
	dir      string
	counting sync.Mutex
}

// reach counts a call against each point that it fits. If it is the one that a point names, it returns the file that holds it.
func (c *crashPoints) reach(call protocol.Call, place string) (held string, reached bool) {
	var points []protocol.CrashPoint
	if content, err := os.ReadFile(filepath.Join(c.dir, protocol.PointsFile)); err != nil || json.Unmarshal(content, &points) != nil {
		return "", false
	}
	c.counting.Lock()
	defer c.counting.Unlock()
	for i, point := range points {
		if point.Fits(call.Method, place, call.Pod, call.Object) && c.count(fmt.Sprint("seen-", i)) == point.Skip+1 {
			held = filepath.Join(c.dir, fmt.Sprint(protocol.HeldPrefix, i))
		}
	}
	return held, held != "" && os.WriteFile(held, nil, 0o644) == nil && c.count(protocol.ReachedFile) > 0
}

// count adds an empty line to a file, and returns how many it has, or 0 if the folder has gone.
func (c *crashPoints) count(name string) int {
	file := filepath.Join(c.dir, name)
	lines, _ := os.ReadFile(file)
	if os.WriteFile(file, append(lines, '\n'), 0o644) != nil {
		return 0
	}
	return len(lines) + 1
}

// wait returns nil if the call is to go on.
func (c *crashPoints) wait(ctx context.Context, held string) error {
	defer func() { _ = os.Remove(held) }()
	for tick := time.Tick(50 * time.Millisecond); ; <-tick {
		_, released := os.Stat(held)
		_, spared := os.Stat(filepath.Join(c.dir, protocol.FailFile))
		switch {
		case ctx.Err() != nil:
			return status.FromContextError(ctx.Err()).Err()
		case spared == nil:
			return status.Error(codes.Unavailable, "podproof failed this call")
		case released != nil:
			return nil
		}
	}
}
