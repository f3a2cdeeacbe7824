package volume

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// The spec changes a ConfigMap, and nothing about the pod, so that only the kubelet's periodic sync can update the volume.
var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "volume.idle-pod-updates",
	Claim: "A ConfigMap volume keeps updating in a pod to which nothing else happens.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "config-map", Workers: 1, Takes: 15 * time.Second, Waits: syncPeriod, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Needs: history.Debugging,
	Cause: func(ctx context.Context, r *framework.Run) {
		n, configMaps := r.Node(), r.Client.CoreV1().ConfigMaps(r.Namespace)
		n.Configure(ctx, node.KubeletSettings{Fields: fmt.Appendf(nil, `{"syncFrequency": %q}`, syncPeriod)})
		r.Note(ctx, "configured", map[string]string{"period": strings.Trim(string(n.Settings(ctx)["syncFrequency"]), `"`)})
		framework.CreateObject(ctx, r, configMaps, &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: reader}})
		n.NeedOfKubelet(ctx, until.Ready(r.Create(ctx, workload.New(reader).On(n.Name).With(mountProjections))...))
		// The syncs that follow a pod's start may bring the first.
		for _, value := range idleValues {
			_, err := configMaps.Patch(ctx, reader, types.MergePatchType, fmt.Appendf(nil, `{"data": {%q: %q}}`, file, value), metav1.PatchOptions{})
			framework.Must(err)
			look := func() map[string]string {
				return map[string]string{file: framework.Fact(r.Exec(ctx, reader, workload.Main, "cat", "/volumes/config-map/"+file))}
			}
			if !n.NoteWhen(ctx, value, look, func(found map[string]string) bool { return found[file] == value }) {
				return
			}
		}
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{reader}, func(c *judge.Case, pod *history.Pod) {
			c.Given(c.Mark("configured").Facts["period"] == syncPeriod.String(), "the kubelet does not show the syncFrequency that it was given")
			for _, value := range idleValues {
				found := c.Mark(value)
				if !c.Expect(found.Facts[file] == value, "never-synced", c.StateAt(pod, found.At),
					"Pod %q is to be synced every %s, and its volume has %q long after its ConfigMap got %q.", reader, syncPeriod, found.Facts[file], value) {
					return
				}
			}
		})
	},
})

const syncPeriod = 5 * time.Second

var idleValues = []string{"first", "second"}
