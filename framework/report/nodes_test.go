package report

import (
	"strings"
	"testing"
)

func TestTheVerdictNamesPatchesAndWhatAnyNodeLacks(t *testing.T) {
	const (
		patched = `{"seq":%d,"kubelet":{"node":"worker","machine":{"runtime":"cri-o://1","cgroup":"v2","patches":"shim anchor"}}}` + "\n"
		static  = `{"seq":%d,"mark":{"name":"feature","facts":{"name":"StaticPods"}}}` + "\n"
		bus     = `{"seq":%d,"mark":{"name":"feature","facts":{"name":"GracefulShutdown"}}}` + "\n"
		noBus   = `{"seq":%d,"mark":{"name":"feature","facts":{"name":"GracefulShutdown","lacking":"no D-Bus"}}}` + "\n"
	)
	plain := JudgeStream(historyOf(static, bus, closing), "")
	if caveats := New([]Spec{plain}).Caveats(); strings.Join(caveats, "") != "The kubelet was v1.37.2 (sha256:1).Optional features: tested GracefulShutdown, StaticPods." {
		t.Errorf("a whole node has the caveats %q", caveats)
	}
	summary := New([]Spec{JudgeStream(historyOf(patched, noBus, closing), ""), plain}).Summary("")
	for _, want := range []string{"ran cri-o://1 on cgroup v2.", "podproof patched the nodes: anchor, shim.", "tested StaticPods; lacking, and so not tested, GracefulShutdown."} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
}
