package provision

import (
	"context"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/build/kubebuild"
	"github.com/podproof/podproof/internal/build/nodeimage"
	"github.com/podproof/podproof/internal/provision/cluster"
	"github.com/podproof/podproof/internal/provision/engine"
	"github.com/podproof/podproof/internal/provision/host"
)

// Doctor says what a run would use and what is missing, and changes nothing.
// It returns ExitNoVerdict if a run could not set itself up.
func Doctor(ctx context.Context, out io.Writer) (int, error) {
	store, err := cache.Default()
	if err != nil {
		return 0, err
	}
	facts := host.Inspect(ctx)
	plan := facts.Plan(&nodeimage.System{})
	say := func(topic, text string) { _, _ = fmt.Fprintf(out, "%-11s %s\n", topic, text) }

	say("Engine", describeEngine(facts, plan))
	if plan.CannotBuild == "" {
		say("Node image", "built here, with Kubernetes "+kubebuild.Version)
	} else {
		say("Node image", fmt.Sprintf("kind's published %s; %s", defaults.Image, plan.CannotBuild))
	}
	if origin, err := kubebuild.Origin(); err != nil {
		plan.Problems = append(plan.Problems, err.Error())
	} else {
		say("Kubernetes", origin)
	}
	say("Cache", string(store))
	if len(plan.Install) > 0 {
		say("Missing", strings.Join(plan.Install, " ")+" (a run installs them with apt-get)")
	}
	config, err := cluster.LoadConfig("")
	if err != nil {
		return 0, err
	}
	if advice := host.ReadInotify().Advice(config.Workers()); advice != "" {
		say("Warning", advice)
	}
	for _, problem := range plan.Problems {
		say("Missing", problem)
	}
	if len(plan.Problems) > 0 {
		say("Not ready", "a run would stop before building anything")
		return report.ExitNoVerdict, nil
	}
	say("Ready", "run `podproof run`, or in a checkout `make e2e`")
	return report.ExitOK, nil
}

func describeEngine(facts host.Facts, plan host.Plan) string {
	if plan.Engine == engine.Docker {
		return "Docker"
	}
	return fmt.Sprintf("Podman, in a network namespace of podproof's own (not Docker: %v)", facts.DockerProblem)
}
