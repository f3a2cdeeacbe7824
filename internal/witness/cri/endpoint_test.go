package cri_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/podproof/podproof/internal/witness/cri"
)

func TestTheEndpointIsTheKubeletsOwn(t *testing.T) {
	for name, c := range map[string]struct{ args, config, want string }{
		"flag":        {"--config /config --container-runtime-endpoint=unix:///flag", "containerRuntimeEndpoint: /file", "unix:///flag"},
		"split flag":  {"--container-runtime-endpoint /flag", "", "/flag"},
		"YAML":        {"--config=/config", "# containerRuntimeEndpoint: /old\ncontainerRuntimeEndpoint: 'unix:///file' # ours\n", "unix:///file"},
		"JSON":        {"--config /config", `{"a":1,"containerRuntimeEndpoint":"unix:///file","b":2}`, "unix:///file"},
		"drop-in":     {"--config=/config --config-dir=/more", "containerRuntimeEndpoint: /file", "/last"},
		"empty field": {"--config=/config", "containerRuntimeEndpoint: \"\"\nkind: KubeletConfiguration\n", "/run/crio/crio.sock"},
		"no kubelet":  {"", "", "/run/crio/crio.sock"},
	} {
		files := fstest.MapFS{
			"config": {Data: []byte(c.config)}, "run/crio/crio.sock": {},
			"more/1.conf": {Data: []byte("containerRuntimeEndpoint: /first")}, "more/2.conf": {Data: []byte("containerRuntimeEndpoint: /last")},
			"more/3.conf": {}, "more/4.old": {Data: []byte("containerRuntimeEndpoint: /old")},
			"proc/1/comm": {Data: []byte("sh\n")}, "proc/1/cmdline": {Data: []byte("sh\x00--container-runtime-endpoint=/other")},
		}
		if c.args != "" {
			files["proc/7/comm"] = &fstest.MapFile{Data: []byte("kubelet\n")}
			files["proc/7/cmdline"] = &fstest.MapFile{Data: []byte(strings.ReplaceAll("kubelet "+c.args+" ", " ", "\x00"))}
		}
		root := t.TempDir()
		if err := os.CopyFS(root, files); err != nil {
			t.Fatal(err)
		}
		if got, err := cri.FindEndpoint(root); got != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
	if got, err := cri.FindEndpoint(t.TempDir()); err == nil {
		t.Errorf("a node with no runtime gave %q", got)
	}
}
