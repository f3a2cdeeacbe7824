package page

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

// histories is what the page keeps of a report's histories. Each is kept once,
// however many guarantees were judged on it.
type histories struct {
	timelines []*timeline
	byPath    map[string]historyView
}

// historyView is what the page keeps of one history.
type historyView struct {
	guarantee  string
	timeline   *timeline
	startOrder *startOrder
	problem    string
}

func readHistories(rep *report.Report, root string) histories {
	cited := citedLines(rep)
	all := histories{byPath: map[string]historyView{}}
	for _, path := range slices.Sorted(maps.Keys(cited)) {
		file := path
		if !filepath.IsAbs(file) {
			file = filepath.Join(root, file)
		}
		h, err := history.ReadFile(file)
		d := historyView{guarantee: h.Guarantee, problem: withoutPath(err)}
		if h.Last.Seq > 0 {
			d.timeline = newTimeline(h, cited[path])
			d.timeline.ID = fmt.Sprintf("timeline:%d", len(all.timelines))
			all.timelines = append(all.timelines, d.timeline)
		}
		if h.Guarantee == startOrderID {
			d.startOrder = newStartOrder(h)
		}
		all.byPath[path] = d
	}
	return all
}

// citedLines returns, for every history, the lines that findings point at.
func citedLines(rep *report.Report) map[string]map[int]bool {
	cited := map[string]map[int]bool{}
	for _, e := range rep.Guarantees {
		for _, s := range e.Specs {
			if s.History == "" {
				continue
			}
			if cited[s.History] == nil {
				cited[s.History] = map[int]bool{}
			}
			for _, f := range s.Findings() {
				cited[s.History][f.Line] = true
			}
		}
	}
	return cited
}

// withoutPath keeps the folders of the machine that ran podproof off a page that gets passed around.
func withoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err == nil {
		return ""
	}
	return err.Error()
}
