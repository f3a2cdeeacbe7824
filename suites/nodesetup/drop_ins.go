package nodesetup

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "nodesetup.drop-ins-merge",
	Claim: "A restarted kubelet merges its .conf drop-ins over its configuration in the order of their names, key by key, and logs what comes of that.",
	Reach: guarantee.KubeletConfig, Since: 2,
}, framework.Spec{
	Name: "three-files", Workers: 1, Takes: 10 * time.Second, Hazards: []guarantee.Hazard{guarantee.KubeletSettings}, Needs: history.Disposable,
	Unless: func(apiServer history.Component) string {
		if !apiServer.AtLeast("1.30") {
			return "drop-ins are alpha before 1.30"
		}
		return ""
	},
	Cause: func(ctx context.Context, r *framework.Run) {
		const head = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
		n := r.Node()
		n.Configure(ctx, node.KubeletSettings{DropIns: map[string]string{
			"10.conf": head + "eventBurst: 101\nkubeReserved: {cpu: 10m, memory: 10Mi}",
			"20.conf": head + "eventBurst: 102\nkubeReserved: {memory: 20Mi}",
			"30.old":  head + "eventBurst: 103",
		}})
		var page struct {
			KubeletConfig struct {
				EventBurst    int
				KubeReserved  map[string]string
				StaticPodPath string
			}
		}
		framework.Must(json.Unmarshal(n.Page(ctx, "/configz"), &page))
		config := page.KubeletConfig
		r.Note(ctx, "merged", map[string]string{
			"settings": fmt.Sprint(config.EventBurst, config.KubeReserved, config.StaticPodPath == n.Description().StaticPods),
			"logged":   strconv.FormatBool(n.Logs(ctx, "eventBurst: 102") != ""),
		})
	},
	Judge: func(j *judge.Judge, h *history.History) {
		j.Case("settings", func(c *judge.Case) {
			const want = "102 map[cpu:10m memory:20Mi] true"
			found := c.Mark("merged")
			c.Expect(found.Facts["settings"] == want, "merged-wrongly", judge.At(found.At),
				"The kubelet's eventBurst, kubeReserved, and whether it kept its staticPodPath are %q; expected %q.", found.Facts["settings"], want)
		})
		j.Case("log", func(c *judge.Case) {
			found := c.Mark("merged")
			if !h.Kubelets[0].AtLeast("1.37") {
				c.NotApplicable("a kubelet logs its settings from 1.37")
			}
			c.Expect(found.Facts["logged"] == "true", "not-logged", judge.At(found.At), "The kubelet did not log its merged settings.")
		})
	},
})
