package node

import (
	"context"
	"regexp"
	"strconv"
	"strings"
)

// LogFile is the log of one run of a container.
type LogFile struct {
	Path, Pod, UID, Container string
	Restarts, Size            int
}

var logFile = regexp.MustCompile(`(?m)^(\d+) (/var/log/pods/[a-z0-9-]+_([a-z0-9][a-z0-9.-]*)_([a-f0-9-]+)/([a-z0-9-]+)/(\d+)\.log)$`)

// LogFiles lists the logs of a namespace's containers.
func (n Node) LogFiles(ctx context.Context, namespace string) (files []LogFile, _ error) {
	out, err := n.Run(ctx, `stat -c '%s %n' /var/log/pods/"$1"_*/*/*.log 2>/dev/null || true`, namespace)
	for _, m := range logFile.FindAllStringSubmatch(out, -1) {
		f := LogFile{Path: m[2], Pod: m[3], UID: m[4], Container: m[5]}
		f.Size, _ = strconv.Atoi(m[1])
		f.Restarts, _ = strconv.Atoi(m[6])
		files = append(files, f)
	}
	return files, err
}

// maxLog fits in an agent's answer.
const maxLog = 512 << 10

// ReadLog returns the whole lines in the last 512 KiB of a log.
func (n Node) ReadLog(ctx context.Context, f LogFile) (string, error) {
	text, err := n.Run(ctx, `tail -c "$2" "$1" | tr -d '\000'`, f.Path, strconv.Itoa(maxLog))
	if f.Size > maxLog {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text, err
}
