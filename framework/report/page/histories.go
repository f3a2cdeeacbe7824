package page

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

// historyView is what the page keeps of one history, however many guarantees were judged on it.
type historyView struct {
	Timeline   *timeline
	guarantee  string
	startOrder *startOrder
	problem    string
	// cited are the lines that findings point at, and broken links to the invariants that broke.
	cited  map[int]bool
	broken []link
}

// readHistories returns a view of each history that the report names, by path.
func readHistories(rep *report.Report, root string) map[string]*historyView {
	views := map[string]*historyView{}
	for _, e := range rep.Guarantees {
		for _, s := range e.Specs {
			if s.History == "" {
				continue
			}
			view := cmp.Or(views[s.History], &historyView{cited: map[int]bool{}})
			for _, f := range s.Findings() {
				view.cited[f.Line] = true
			}
			if e.Invariant && (s.Result == guarantee.Violated || s.Result == guarantee.KnownBug) {
				view.broken = append(view.broken, link{anchor(e, s), e.ID})
			}
			views[s.History] = view
		}
	}
	for i, file := range slices.Sorted(maps.Keys(views)) {
		view := views[file]
		if !filepath.IsAbs(file) {
			file = filepath.Join(root, file)
		}
		h, err := history.ReadFile(file)
		view.guarantee, view.problem = h.Guarantee, withoutPath(err)
		if h.Last.Seq > 0 {
			view.Timeline = newTimeline(h, view.cited)
			view.Timeline.ID = fmt.Sprintf("timeline:%d", i)
		}
		if h.Guarantee == startOrderID {
			view.startOrder = newStartOrder(h)
		}
	}
	return views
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
