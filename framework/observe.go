package framework

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/reference/lifecycle"
)

// observe records what no watch shows of the node. What cannot be read is left out, and so not judged.
func (n *Node) observe(ctx context.Context) {
	n.readProbes(ctx, true)
	asked := n.run.recorder.Now()
	containers, err := n.workloads.Runtime(ctx, n.run.Namespace)
	if err != nil {
		n.run.Note(ctx, history.RuntimeUnreadable, map[string]string{"error": err.Error()})
		return
	}
	n.run.recorder.Record(history.Record{Runtime: &history.Runtime{Node: n.Name, Asked: asked, Containers: containers}})
	n.observeLeaks(ctx)
}

// recordProbeCounts records the kubelet's counters, if a pod has a probe that its journal does not tell all of, or the kubelet may be new.
func (n *Node) recordProbeCounts(ctx context.Context) {
	wanted := false
	n.run.recorder.Consult(func(m *lifecycle.Model) { wanted = m.WantsProbeCounts(n.Name) })
	n.readProbes(ctx, wanted)
}

func (n *Node) readProbes(ctx context.Context, wanted bool) {
	// One reading at a time, or an older one could be recorded after a newer.
	n.counting.Lock()
	defer n.counting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, scaled(agentSilence))
	defer cancel()
	asked := n.run.recorder.Now()
	// It fails while the kubelet is down.
	counters, started, err := n.probes(ctx)
	if err != nil {
		return
	}
	n.run.View(func(h *history.History) {
		faultSince := slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Node == n.Name && n.lastProbes.Asked.Before(f.End) })
		wanted = wanted || faultSince || !started.Equal(n.lastProbes.KubeletStarted)
	})
	if wanted {
		n.lastProbes = history.Probes{Node: n.Name, Asked: asked, Counts: history.ParseProbeCounts(counters), KubeletStarted: started}
		n.run.recorder.Record(history.Record{Probes: new(n.lastProbes)})
	}
}

// recordDeletions has the spec's clients record each deletion of a pod, which tells theirs from the kubelet's.
func (r *Run) recordDeletions(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		_, rest, isPods := strings.Cut(request.URL.Path, "/namespaces/"+r.Namespace+"/pods")
		pod, subresource, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
		switch {
		case isPods && request.Method == http.MethodDelete:
			r.recorder.Record(history.Record{Request: &history.Request{Verb: "delete", Pod: pod}})
		case isPods && subresource == "eviction":
			r.recorder.Record(history.Record{Request: &history.Request{Verb: "evict", Pod: pod}})
		}
		return next.RoundTrip(request)
	})
}
