package lifecycle

import (
	"context"
	"strconv"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// counted is a pod of lifecycle.probe-thresholds whose readiness probes take two passes or three failures.
const counted = "counted"

// scripts are the first results of each container's probe. Later ones alternate, and so decide nothing. A threshold that is off by one leaves a container the other way for good.
var scripts = []struct {
	container, results string
	ready              bool
}{{workload.Main, "ppff", true}, {"second", "ppfff", false}}

func createCounted(ctx context.Context, r *framework.Run) {
	scripted := func(results string) workload.Option {
		return func(c *v1.Container) {
			workload.ProbeWith(history.ReadinessProbe, get(answersPort, "/script/"+results))(c)
			c.ReadinessProbe.SuccessThreshold, c.ReadinessProbe.FailureThreshold = 2, 3
		}
	}
	r.Create(ctx, workload.New(counted, scripted(scripts[0].results), answersProbes).Container(scripts[1].container, scripted(scripts[1].results)).On(r.Node().Name))
}

func awaitCounted(ctx context.Context, r *framework.Run) {
	const passes = "passes"
	r.Node().NoteWhen(ctx, passes, func() map[string]string {
		counts := r.Node().Probes(ctx)
		return map[string]string{passes: strconv.Itoa(min(counts[counted+"/"+scripts[0].container+"/Readiness/successful"], counts[counted+"/"+scripts[1].container+"/Readiness/successful"]))}
	}, pastScripts)
	for _, script := range scripts {
		r.Await(ctx, until.Pods(script.container+" has followed its probe", func(s history.State) bool { return s.Container(script.container).Ready == script.ready }, counted))
	}
	r.Mark(ctx, counted)
}

func pastScripts(facts map[string]string) bool {
	passes, err := strconv.Atoi(facts["passes"])
	return err == nil && passes >= 5
}

func judgeCounted(c *judge.Case, pod *history.Pod) {
	c.Given(pastScripts(c.Mark("passes").Facts), "the probes had not got to the end of their scripts")
	s := c.StateAt(pod, c.Mark(counted).At)
	for _, script := range scripts {
		c.Expect(s.Container(script.container).Ready == script.ready, "threshold-missed", s,
			"The probe of container %q takes two passes or three failures, and had the results %q. Ready is %t; expected %t.", script.container, script.results, !script.ready, script.ready)
	}
}
