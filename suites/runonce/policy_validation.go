package runonce

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/reference/restartpolicy"
)

var ownerKinds = []string{"ReplicationController", "ReplicaSet", "Job"}

var _ = framework.Guarantee(guarantee.Guarantee{
	ID:           "runonce.policy-validation",
	Claim:        "A ReplicationController or ReplicaSet accepts only the restart policy Always, and a Job only the other two.",
	ControlPlane: true,
}, framework.Spec{
	Name: "every-owner",
	Cause: func(ctx context.Context, r *framework.Run) {
		for _, kind := range ownerKinds {
			for _, policy := range policies {
				facts := map[string]string{}
				if err := submit(ctx, r, kind, r.Template(workload.New("work").Restart(policy))); apierrors.IsInvalid(err) {
					facts["refusal"] = err.Error()
				} else {
					framework.Must(err)
				}
				r.Note(ctx, kind+"-"+string(policy), facts)
			}
		}
	},
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, kind := range ownerKinds {
			for _, policy := range policies {
				j.Case(kind+"-"+string(policy), func(c *judge.Case) {
					answer := c.Mark(kind + "-" + string(policy))
					refusal, refused := answer.Facts["refusal"]
					c.Given(!refused || strings.Contains(refusal, "restartPolicy"), "it was refused for something else: %s", refusal)
					if restartpolicy.Allowed(restartpolicy.Today, kind, policy) {
						c.Expect(!refused, "refused", judge.At(answer.At), "A %s with restartPolicy %s was refused: %s", kind, policy, refusal)
					} else {
						c.Expect(refused, "accepted", judge.At(answer.At), "A %s with restartPolicy %s was accepted.", kind, policy)
					}
				})
			}
		}
	},
})

// submit has the API server validate an owner without storing it.
func submit(ctx context.Context, r *framework.Run, kind string, template v1.PodTemplateSpec) (err error) {
	meta, dryRun := metav1.ObjectMeta{Name: "work"}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	switch kind {
	case "ReplicationController":
		rc := &v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Template: &template}}
		_, err = r.Client.CoreV1().ReplicationControllers(r.Namespace).Create(ctx, rc, dryRun)
	case "ReplicaSet":
		rs := &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}}
		_, err = r.Client.AppsV1().ReplicaSets(r.Namespace).Create(ctx, rs, dryRun)
	default:
		_, err = r.Client.BatchV1().Jobs(r.Namespace).Create(ctx, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Template: template}}, dryRun)
	}
	return err
}
