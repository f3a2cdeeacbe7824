package volume

import (
	"context"
	"crypto/tls"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
	"github.com/podproof/podproof/suites/internal/gates"
)

// certified names the pod, its volume and the fact of each look.
const certified = "certified"

const ownCertificate = "a key, and a certificate of it for " + certified

// certificateLooks each follow a start of the container.
var certificateLooks = []string{"at-first", "after-kubelet-restart", "after-power-cut"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:    "volume.pod-certificates",
	Claim: "A container starts only once its pod's certificate has been issued. After a kubelet restart or a power cut it can start again, and has a certificate that fits its key.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "every-fault", Workers: 1, Takes: 30 * time.Second, Hazards: faults.CutsPower, Needs: history.Disposable,
	Unless: func(apiServer history.Component) string {
		if !apiServer.AtLeast("1.37") {
			return "pod certificates have a stable API only from 1.37"
		}
		return gates.UnlessOn("PodCertificateRequest")(apiServer)
	},
	Cause: certifyThroughFaults,
	Judge: func(j *judge.Judge, _ *history.History) {
		j.Case("unsigned", func(c *judge.Case) {
			pod, at := c.Pod(certified), c.Mark("unsigned").At
			c.Expect(pod.Journal.Before(at).Starts(workload.Main) == 0, "started-without-certificate", c.StateAt(pod, at), "Pod %q started before its certificate was issued.", pod.Name)
		})
		for _, when := range certificateLooks {
			j.Case(when, func(c *judge.Case) {
				found := c.Mark(when)
				c.Expect(found.Facts[certified] == ownCertificate, "no-certificate", c.StateAt(c.Pod(certified), found.At),
					"A look at the certificate of pod %q gives %q; expected %q.", certified, found.Facts[certified], ownCertificate)
			})
		}
	},
})

func certifyThroughFaults(ctx context.Context, r *framework.Run) {
	n := r.Node()
	r.Create(ctx, workload.New(certified, mount(certified)).On(n.Name).With(func(p *v1.Pod) {
		p.Spec.Volumes = []v1.Volume{{Name: certified, VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{Sources: []v1.VolumeProjection{{
			PodCertificate: &v1.PodCertificateProjection{SignerName: "podproof.io/signer", KeyType: "ED25519", CredentialBundlePath: "bundle"},
		}}}}}}
	}))
	r.Start(ctx, workload.New("later").On(n.Name))
	r.Mark(ctx, "unsigned")
	for restarts, when := range certificateLooks {
		switch restarts {
		case 1:
			n.Inject(ctx, node.KubeletRestart())
			n.Exit(ctx, certified, workload.Main, 1)
		case 2:
			n.Inject(ctx, node.PowerCut())
		}
		look := func() map[string]string {
			r.SignPodCertificates(ctx)
			return map[string]string{certified: framework.Fact(readCertificate(ctx, r, restarts))}
		}
		if !n.NoteWhen(ctx, when, look, func(found map[string]string) bool { return found[certified] == ownCertificate }) {
			return
		}
	}
}

// readCertificate keeps the key out of the history.
func readCertificate(ctx context.Context, r *framework.Run, restarts int) (string, error) {
	var running bool
	if r.View(func(h *history.History) { running = until.Running(certified, workload.Main, restarts).Met(h) }); !running {
		return "no running container", nil
	}
	bundle, err := r.Exec(ctx, certified, workload.Main, "cat", "/volumes/"+certified+"/bundle")
	if err != nil {
		return "", err
	}
	pair, err := tls.X509KeyPair([]byte(bundle), []byte(bundle))
	if err != nil {
		return "", err
	}
	return "a key, and a certificate of it for " + pair.Leaf.Subject.CommonName, nil
}
