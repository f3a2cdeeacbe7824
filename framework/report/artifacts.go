package report

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/podproof/podproof/framework/guarantee"
)

// What a run writes into its artifacts folder.
const (
	JSONFile     = "report.json"
	JUnitFile    = "junit_01.xml"
	HTMLFile     = "report.html"
	LogFile      = "e2e.log"
	MarkdownFile = "summary.md"
	// ConformanceFile is written by a run of the node profile.
	ConformanceFile = "conformance.yaml"
	// ExploreFile and FindingsDir are written by `podproof explore`.
	ExploreFile = "explore.md"
	FindingsDir = "findings"
	// UpgradeFile is written by `podproof upgrade`.
	UpgradeFile = "upgrade.md"
	HistoryDir  = "history"
	// CleanUpLog is in a spec's folder under LogsDir if it could not put things back.
	CleanUpLog = "clean-up.log"
	LogsDir    = "node-logs"
	// ContainerLogsDir is written by `podproof try`.
	ContainerLogsDir = "container-logs"
)

// FileName names a spec's files.
func FileName(id, spec string) string {
	return id + "." + spec
}

// HistoryPath returns where a spec's history goes, within the artifacts folder.
func HistoryPath(id, spec string) string {
	return path.Join(HistoryDir, FileName(id, spec)+".jsonl")
}

// Zipped is the further suffix of a history that someone has compressed.
const Zipped = ".gz"

// namedBy returns the spec whose history a run would write to a file of this name, if any.
func namedBy(file string) (id, spec string) {
	name, isHistory := strings.CutSuffix(strings.TrimSuffix(filepath.Base(file), Zipped), ".jsonl")
	withoutNode, _, _ := strings.Cut(name, "@")
	for _, e := range guarantee.All() {
		for _, s := range e.Specs {
			if isHistory && FileName(e.ID, s.Name) == withoutNode {
				return e.ID, strings.TrimPrefix(name, e.ID+".")
			}
		}
	}
	return "", ""
}
