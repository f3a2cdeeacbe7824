package scale

import (
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
)

// powerCut takes the place of the last line of a history in which one pod goes through a kubelet restart.
const powerCut = `{"seq":20,"time":"2026-12-25T15:12:00Z","mark":{"name":"restarted"}}
{"seq":21,"time":"2026-12-25T15:12:01Z","fault":{"name":"power-cut","node":"podproof-syvtz-worker"}}
{"seq":22,"time":"2026-12-25T15:12:02Z","fault":{"name":"power-cut","node":"podproof-syvtz-worker","ended":true,"proof":{"killed":"1"}}}
{"seq":23,"time":"2026-12-25T15:12:03Z","journal":{"node":"podproof-syvtz-worker","uptime":20335,"pod":"extra","container":"init","run":2,"deed":"start"}}
{"seq":24,"time":"2026-12-25T15:12:04Z","end":{}}
`

func TestAStartAfterThePowerCutDoesNotCountAgainstTheKubeletRestart(t *testing.T) {
	file, err := os.Open("../testdata/wrong/init-reruns-on-restart.legal.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	restart, _, _ := strings.Cut(string(content), `{"seq":20,`)
	h, err := history.Read(strings.NewReader(strings.ReplaceAll(restart+powerCut, `"extra"`, `"pod-0"`)))
	if err != nil {
		t.Fatal(err)
	}
	if got := judge.Run(fill(2).Judge, h)[0]; got.Name != "kubelet-restart" || got.Unexercised != "" || len(got.Findings) > 0 {
		t.Errorf("the case did not hold: %+v", got)
	}
}
