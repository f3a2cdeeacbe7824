package interruption

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/base/command"
)

// onHost lists what a node's faults could leave outside it.
const onHost = `losetup --list --noheadings --output NAME,BACK-FILE; grep -c -e /dev/loop -e '\.disks' /proc/mounts; iptables-save 2>/dev/null | grep -c podproof; true`

// onNode lists what they change in it.
const onNode = `sha256sum </proc/$(systemctl show -p MainPID --value kubelet)/exe; cat /var/lib/kubelet/config.yaml; grep -c /dev/loop /proc/mounts; iptables-save -t filter | grep -c -e DROP -e REJECT; true`

func TestSIGKILLInEachFaultThatLasts(t *testing.T) {
	k := keep(t, small)
	workers, err := k.Workers(t.Context())
	must(t, err)
	state := func() string {
		text, err := command.Run(t.Context(), "sh", "-c", onHost)
		must(t, err)
		for _, node := range workers {
			text += k.on(t, node, onNode)
		}
		return text
	}
	before := state()
	for f, steps := range map[fault.Fault]string{
		fault.CrashPoints:      "{crashPoint: {before: StopContainer}}, {delete: {name: web}}, {wait: 2m}, {fault: call-failure}",
		fault.Partition:        "{partition: begin}, {wait: 2m}, {partition: end}",
		fault.UnsyncedPowerCut: "{fault: unsynced-power-cut}, {wait: 2m}",
		fault.KubeletSwap:      "{fault: kubelet-swap}, {wait: 2m}",
		fault.GateFlip:         "{fault: gate-flip}, {wait: 2m}",
	} {
		t.Run(f.Name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "scenario.yaml")
			const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: podproof}]}}"
			must(t, os.WriteFile(file, []byte("{kind: Scenario, formatVersion: 2, objects: ["+pod+"], steps: [{wait: web ready}, "+steps+"]}"), 0o644))
			r := start(t, t.TempDir(), "try", file, "--reuse", "--upgrade-from", otherKubelet(t, k))
			h := r.awaitHistory(guarantee.Tried, func(h *history.History) bool {
				return slices.ContainsFunc(h.Faults, func(begun history.Fault) bool {
					return begun.Name == f.Name && time.Since(begun.Begin.Time) > time.Second
				})
			})
			must(t, r.cmd.Process.Kill())
			await(t, "the node is back by itself", 2*time.Minute, func() bool { return k.restored(t, h.Header.Nodes[0]) })
			k.awaitNoNamespace(t)
			if after := state(); after != before {
				t.Errorf("there was:\n%s\nand now is:\n%s", before, after)
			}
		})
	}
}

// otherKubelet is the cluster's own with a byte more, and so another digest.
func otherKubelet(t *testing.T, k made) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(filepath.Dir(k.Kubectl), "kubelet"))
	must(t, err)
	file := filepath.Join(t.TempDir(), "kubelet")
	must(t, os.WriteFile(file, append(content, 0), 0o755))
	return file
}
