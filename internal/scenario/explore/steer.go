package explore

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/scenario"
)

// choices is how many scenarios are generated for each that is run.
const choices = 8

// novelty says how much of what a scenario aims at has yet to be seen. A fault that has met
// few pods at a moment counts too, since that is where the transitions lie that have not been seen.
func (c *coverage) novelty(s scenario.Scenario) (score float64) {
	for aim := range aims(s) {
		if aim.feature == "" {
			score += float64(len(features)) / float64(1+c.cases[aim])
		} else if !c.seen[aim] {
			score++
		}
	}
	return score
}

// aims foresees, from the steps alone, at which moment each fault will meet each pod.
func aims(s scenario.Scenario) sets.Set[combination] {
	all, moments := sets.New[combination](), map[string]string{}
	var pods []*v1.Pod
	for _, step := range s.Steps {
		switch f, injects := step.Injects(); {
		case step.Create != nil:
			pods, moments[*step.Subject()] = append(pods, step.Create.Pod()), "creating"
		case step.Delete != nil || step.Evict != nil:
			moments[*step.Subject()] = "terminating"
		case injects:
			for _, pod := range pods {
				for _, feature := range append(featuresOf(history.State{Pod: pod}), "") {
					if moments[pod.Name] != "" {
						all.Insert(combination{f.Name, moments[pod.Name], feature})
					}
				}
			}
			fallthrough
		case step.Wait != "":
			for _, pod := range pods {
				moments[pod.Name] = settlesAt(pod, moments[pod.Name])
			}
		}
	}
	return all
}

// settlesAt returns the moment that a pod stays at once it has had time, or "" if it has gone.
func settlesAt(pod *v1.Pod, was string) string {
	fails := func(p *v1.Probe) bool { return p != nil && p.Exec.Command[0] == "fail" }
	has := func(match func(*v1.Container) bool) bool { return slices.ContainsFunc(keepRunning(&pod.Spec), match) }
	exits := has(func(c *v1.Container) bool {
		return len(c.Args) > 0 && c.Args[0] != scenario.Lingers && !slices.Contains(c.Args, scenario.RunsOn)
	})
	switch {
	case was == "terminating" || was == "":
		return ""
	case pod.Spec.Containers[0].Resources.Requests.Cpu().Value() > 1:
		return "rejected"
	case slices.ContainsFunc(pod.Spec.InitContainers, func(c v1.Container) bool {
		return fails(c.StartupProbe) || c.RestartPolicy == nil && len(c.Args) > 0 && c.Args[0] == scenario.RunsOn
	}):
		return "during init"
	case exits && pod.Spec.RestartPolicy == "":
		return "in back-off"
	case exits:
		return "ended"
	case has(func(c *v1.Container) bool { return fails(c.StartupProbe) }):
		return "starting up"
	case has(func(c *v1.Container) bool { return fails(c.ReadinessProbe) }):
		return "unready"
	}
	return "ready"
}
