package report

import "path"

// What a run writes into its artifacts folder.
const (
	JSONFile   = "report.json"
	JUnitFile  = "junit_01.xml"
	LogFile    = "e2e.log"
	HistoryDir = "history"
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
