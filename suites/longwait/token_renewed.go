package longwait

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

const (
	holder = "holder"
	// tokenLasts is the least that the API server allows.
	tokenLasts = 10 * time.Minute
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "longwait.token-renewed",
	Claim: "After a kubelet restart, the service account token in a pod's volume is still renewed before it expires.",
	Reach: guarantee.WholeNode, LongWait: true, Since: 2,
}, framework.Spec{
	Name: "kubelet-restart", Workers: 1, Takes: tokenLasts + 20*time.Second, Waits: tokenLasts, Needs: history.Debugging,
	Cause: func(ctx context.Context, r *framework.Run) {
		n := r.Node()
		note := func(mark string) history.Moment {
			token, err := r.Exec(ctx, holder, workload.Main, "cat", "/volumes/token/token")
			framework.Must(err)
			return r.Note(ctx, mark, map[string]string{"digest": fmt.Sprintf("%.8x", sha256.Sum256([]byte(token)))})
		}
		n.NeedOfKubelet(ctx, until.Ready(r.Create(ctx, workload.New(holder).On(n.Name).With(mountToken))...))
		n.Inject(ctx, node.KubeletRestart())
		n.Settle(ctx)
		issued := note("restarted")
		r.AwaitFor(ctx, tokenLasts, until.That("the token has expired", func(*history.History) bool { return time.Since(issued.Time) > tokenLasts }))
		note("expired")
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		j.EachPod([]string{holder}, func(c *judge.Case, p *history.Pod) {
			c.Fault()
			first, last := c.Mark("restarted"), c.Mark("expired")
			c.Expect(last.Facts["digest"] != first.Facts["digest"], "token-expired", c.StateAt(p, last.At),
				"Pod %q still has the token that it had %.0f s ago, which lasts %.0f s.", p.Name, last.At.Time.Sub(first.At.Time).Seconds(), tokenLasts.Seconds())
		})
	},
})

func mountToken(p *v1.Pod) {
	token := v1.VolumeProjection{ServiceAccountToken: &v1.ServiceAccountTokenProjection{Path: "token", Audience: "podproof.io/audience", ExpirationSeconds: new(int64(tokenLasts.Seconds()))}}
	p.Spec.Volumes = append(p.Spec.Volumes, v1.Volume{Name: "token", VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{Sources: []v1.VolumeProjection{token}}}})
	p.Spec.Containers[0].VolumeMounts = append(p.Spec.Containers[0].VolumeMounts, v1.VolumeMount{Name: "token", MountPath: "/volumes/token"})
}
