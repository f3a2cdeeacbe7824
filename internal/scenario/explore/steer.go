package explore

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/internal/scenario"
)

// choices is how many scenarios are generated for each that is run.
const choices = 8

// novelty estimates how many transitions a scenario would show that have not been seen. A combination is as likely
// to bring a new one as it has so far brought ones that only one case had, which is Good and Turing's estimate.
func (c *coverage) novelty(s scenario.Scenario) (score float64) {
	for aim := range aims(s) {
		rare, y := 1, cmp.Or(c.seen[aim], &yield{})
		for t := range y.transitions {
			if c.transitions[t] == 1 {
				rare++
			}
		}
		score += float64(rare) / float64(1+y.cases)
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
				for _, feature := range featuresOf(history.State{Pod: pod}) {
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
