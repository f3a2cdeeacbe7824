package lifecycle

import (
	"cmp"
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/witness/protocol"
	"github.com/podproof/podproof/reference/lifecycle"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.probe-requests",
	Claim: "A probe goes to the port, the path or the service that it names, with its headers and its variables. " +
		"It fails if it outlasts its timeout, or if its HTTP status is 400 or more, and not for a lower one.",
	Since: 2,
}, framework.Spec{
	Name: "every-field", Workers: 1, Takes: 20 * time.Second, Waits: 3 * slowAnswer, Cause: sendEachRequest,
	Judge: func(j *judge.Judge, _ *history.History) {
		for _, q := range requests {
			j.Case(q.container, func(c *judge.Case) {
				pod := c.Pod(asking)
				c.Keeps(pod, lifecycle.ProbesRun)
				if s := c.StateAt(pod, c.Mark(asking).At); q.passes {
					c.Expect(q.ready(s), "pass-not-seen", s, "Container %q is not ready, although its probe %s.", q.container, q.does)
				} else {
					first, turned := pod.States.First(q.ready)
					c.Expect(!turned, "failure-not-seen", first, "Container %q turned ready, although its probe %s.", q.container, q.does)
				}
			})
		}
		j.Case(hangs, func(c *judge.Case) {
			pod := c.Pod(asking)
			if !timesExecOut(c.Kubelet(c.Final(pod))) {
				c.NotApplicable("the kubelet has ExecProbeTimeout off")
			}
			c.Expect(len(pod.Journal.Of(hangs).Did(history.Term)) > 0, "timeout-ignored", c.StateAt(pod, c.Mark(asking).At),
				"Container %q was not stopped, although its liveness command takes %s and has 1s.", hangs, slowAnswer)
		})
	},
})

// asking is the pod, whose main container answers the probes of the others. hangs is the one with a liveness probe.
const asking, hangs = "asking", "exec-timeout"

const slowAnswer = 3 * time.Second

func timesExecOut(kubelet history.Kubelet) bool {
	on, listed := kubelet.Gates["ExecProbeTimeout"]
	return on || !listed
}

// request is the readiness probe of a container.
type request struct {
	container, does string
	handler         v1.ProbeHandler
	passes          bool
	timeoutSeconds  int32
}

func (q request) ready(s history.State) bool { return s.Container(q.container).Ready }

func get(port intstr.IntOrString, path string, headers ...v1.HTTPHeader) v1.ProbeHandler {
	return v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Port: port, Path: path, HTTPHeaders: headers}}
}

var answersPort = intstr.FromInt32(protocol.AnswersHTTP)

func answersProbes(c *v1.Container) {
	c.Env = append(c.Env, v1.EnvVar{Name: protocol.AnswersEnv, Value: "yes"})
}

var requests = []request{
	{container: "named-port", does: "names an open port, and has the header that is wanted there", passes: true,
		handler: get(intstr.FromString("answers"), "/header/Wanted", v1.HTTPHeader{Name: "Wanted", Value: "yes"})},
	{container: "variable", does: "compares one of its variables with the right value", passes: true,
		handler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: []string{"test", "$(" + protocol.ContainerEnv + ")", "=", "variable"}}}},
	{container: "status-304", does: "gets the status 304", passes: true, handler: get(answersPort, "/status/304")},
	{container: "status-400", does: "gets the status 400", handler: get(answersPort, "/status/400")},
	{container: "http-timeout", does: "gets its answer after its timeout", handler: get(answersPort, "/after/"+slowAnswer.String()), timeoutSeconds: 1},
	{container: "grpc-service", does: "names a service that is not serving", handler: v1.ProbeHandler{GRPC: &v1.GRPCAction{Port: protocol.AnswersGRPC, Service: new("other")}}},
}

func sendEachRequest(ctx context.Context, r *framework.Run) {
	pod := workload.New(asking, workload.HTTPProbe(history.ReadinessProbe, workload.Pass), answersProbes).Container(hangs, workload.ProbeWith(history.LivenessProbe, workload.SlowHandler(slowAnswer)), func(c *v1.Container) {
		c.LivenessProbe.InitialDelaySeconds, c.LivenessProbe.TimeoutSeconds = 3, 1
	})
	var running, outcomes []until.Condition
	if timesExecOut(r.Node().Kubelet()) {
		outcomes = append(outcomes, until.Did(asking, hangs, history.Term, 1, history.Moment{}))
	}
	for _, q := range requests {
		pod.Container(q.container, workload.ProbeWith(history.ReadinessProbe, q.handler), func(c *v1.Container) {
			c.ReadinessProbe.PeriodSeconds, c.ReadinessProbe.TimeoutSeconds = 2, cmp.Or(q.timeoutSeconds, workload.ProbeTimeoutSeconds)
			if get := q.handler.HTTPGet; get != nil && get.Port.StrVal != "" {
				c.Ports = []v1.ContainerPort{{Name: "closed", ContainerPort: 9}, {Name: get.Port.StrVal, ContainerPort: protocol.AnswersHTTP}}
			}
		})
		if running = append(running, until.Running(asking, q.container, 0)); q.passes {
			outcomes = append(outcomes, until.Pods(q.container+" is ready", q.ready, asking))
		}
	}
	r.Create(ctx, pod.Once().On(r.Node().Name))
	r.Need(ctx, running...)
	// The main container's probe comes every second, so a slow answer has had time to count.
	r.Need(ctx, until.Did(asking, workload.Main, history.ReadinessProbe, int(3*slowAnswer.Seconds()), r.Mark(ctx, "running")))
	r.Await(ctx, outcomes...)
	r.Mark(ctx, asking)
}
