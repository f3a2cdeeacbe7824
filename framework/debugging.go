package framework

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/onsi/ginkgo/v2"
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/podproof/podproof/framework/workload"
)

// refusesDebugging says why the node lacks history.Debugging, or "".
func (n *Node) refusesDebugging(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	if n.configUnread != nil { // One setting turns that page off, and logs and exec with it.
		return "the kubelet does not serve its debugging pages: " + n.configUnread.Error()
	}
	return n.run.forbidden(ctx, "podproof-debugging", "get pods/log", "create pods/exec", "patch pods/ephemeralcontainers")
}

// forbidden names the first need, a verb and a resource, that the user lacks of an optional role, or is "".
func (r *Run) forbidden(ctx context.Context, role string, needs ...string) string {
	ginkgo.GinkgoHelper()
	for _, need := range needs {
		on := &authorizationv1.ResourceAttributes{Namespace: r.Namespace}
		on.Verb, on.Resource, _ = strings.Cut(need, " ")
		on.Resource, on.Subresource, _ = strings.Cut(on.Resource, "/")
		review, err := r.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: on}}, metav1.CreateOptions{})
		if Must(err); !review.Status.Allowed {
			return fmt.Sprintf("this user may not %s, which the role %s grants", need, role)
		}
	}
	return ""
}

// AddEphemeral adds an ephemeral container that keeps a journal to a pod. It needs history.Debugging.
func (r *Run) AddEphemeral(ctx context.Context, pod, name string, options ...workload.Option) {
	ginkgo.GinkgoHelper()
	r.AddEphemeralFor(ctx, pod, "", name, options...)
}

// AddEphemeralFor is AddEphemeral for one that sees the processes of a target container.
func (r *Run) AddEphemeralFor(ctx context.Context, pod, targetContainer, name string, options ...workload.Option) {
	ginkgo.GinkgoHelper()
	container := r.Build(workload.New(pod).Container(name, options...)).Spec.Containers[1]
	added, err := json.Marshal(v1.EphemeralContainer{EphemeralContainerCommon: v1.EphemeralContainerCommon(container), TargetContainerName: targetContainer})
	Must(err)
	r.Patch(ctx, pod, fmt.Sprintf(`{"spec": {"ephemeralContainers": [%s]}}`, added), "ephemeralcontainers")
}

// Exec runs a command in a container, through the API server and the kubelet, and returns what it printed. It needs history.Debugging.
func (r *Run) Exec(ctx context.Context, pod, container string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scaled(outcomeTimeout))
	defer cancel()
	var out, complaint strings.Builder
	if err := r.ExecInto(ctx, pod, container, &out, &complaint, command...); err != nil {
		return "", err
	}
	return out.String() + complaint.String(), nil
}

// ExecInto is Exec with no time limit of its own, and a writer for each stream.
func (r *Run) ExecInto(ctx context.Context, pod, container string, stdout, stderr io.Writer, command ...string) error {
	options := &v1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}
	return r.stream(ctx, pod, "exec", options, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
}

// Fact returns what Exec or Logs gave, or their error, as the fact of a mark.
func Fact(text string, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

// Logs returns the log of a container's latest run, or of the one before. It needs history.Debugging.
func (r *Run) Logs(ctx context.Context, pod, container string, previous bool) (string, error) {
	content, err := r.Pods().GetLogs(pod, &v1.PodLogOptions{Container: container, Previous: previous}).DoRaw(ctx)
	return string(content), err
}
