package report

import (
	"path"
	"path/filepath"

	"github.com/podproof/podproof/framework/guarantee"
)

// What a run writes into its artifacts folder.
const (
	JSONFile   = "report.json"
	JUnitFile  = "junit_01.xml"
	HTMLFile   = "report.html"
	LogFile    = "e2e.log"
	HistoryDir = "history"
	// CleanUpLog is in a spec's folder under LogsDir if it could not put things back.
	CleanUpLog = "clean-up.log"
	LogsDir    = "node-logs"
)

// FileName names a spec's files.
func FileName(id, spec string) string {
	return id + "." + spec
}

// HistoryPath returns where a spec's history goes, within the artifacts folder.
func HistoryPath(id, spec string) string {
	return path.Join(HistoryDir, FileName(id, spec)+".jsonl")
}

// namedBy returns the spec whose history a run would write to a file of this name, if any.
func namedBy(file string) (id, spec string) {
	for _, e := range guarantee.All() {
		for _, s := range e.Specs {
			if path.Base(HistoryPath(e.ID, s.Name)) == filepath.Base(file) {
				return e.ID, s.Name
			}
		}
	}
	return "", ""
}
