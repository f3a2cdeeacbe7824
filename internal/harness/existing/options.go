// Package existing runs on a cluster that podproof did not make: it chooses the
// nodes, holds the run to what the user consented to, and puts everything back.
package existing

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// The words of --allow that are not hazards.
const (
	// everyHazard stands for all of guarantee.Hazards but those that need their own word, and for none of the next five.
	everyHazard  = "all-faults"
	controlPlane = "control-plane"
	ownNode      = "own-node"
	occupied     = "occupied"
	drivers      = "drivers"
	otherObjects = "other-objects"
)

// Options are the flags for an existing cluster, the same under `podproof run` and `go test`.
type Options struct {
	Kubeconfig, Context string
	InCluster           bool
	DisruptNodes        string
	Allow               Words
	ImageMirror         string
	RebootCommand       string
	// Tries is set, by no flag, when the run creates a user's own objects.
	Tries bool
}

// Words is a flag that takes a list with commas, and may be repeated.
type Words []string

func (w *Words) String() string { return strings.Join(*w, ",") }

// Set implements flag.Value.
func (w *Words) Set(list string) error {
	*w = append(*w, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
	return nil
}

// AddClusterFlags adds the flags that name the cluster.
func (o *Options) AddClusterFlags(f *flag.FlagSet) {
	f.StringVar(&o.Kubeconfig, "kubeconfig", "", "use the existing cluster in `FILE`; $KUBECONFIG alone never chooses one")
	f.StringVar(&o.Context, "context", "", "use the existing cluster of context `NAME`")
	f.BoolVar(&o.InCluster, "in-cluster", false, "use the cluster that podproof runs in, as its pod's service account")
}

// AddFlags adds all the flags.
func (o *Options) AddFlags(f *flag.FlagSet) {
	o.AddClusterFlags(f)
	f.StringVar(&o.DisruptNodes, "disrupt-nodes", "", "restart kubelets on the nodes that the label `SELECTOR` matches, and use no others")
	f.Var(&o.Allow, "allow", "consent to `WORDS`: "+strings.Join(Consents(), ", "))
	f.StringVar(&o.ImageMirror, "image-mirror", "", "pull the images that 'podproof images' lists from `REGISTRY[/PATH]`")
	f.StringVar(&o.RebootCommand, "reboot-command", "", "cut a node's power with this shell `COMMAND`, which gets its name as $NODE")
}

// Consents returns the words that --allow takes.
func Consents() []string {
	return append(strings.Split(guarantee.Words(guarantee.Hazards()), ","), everyHazard, drivers, otherObjects, controlPlane, ownNode, occupied)
}

// Given reports whether the options name a cluster.
func (o Options) Given() bool {
	return o.Kubeconfig != "" || o.Context != "" || o.InCluster
}

// Check finds the mistakes that need no cluster to find.
func (o Options) Check() error {
	for _, word := range o.Allow {
		if !slices.Contains(Consents(), word) {
			return fmt.Errorf("--allow: %q is none of %s", word, strings.Join(Consents(), ", "))
		}
	}
	selector, err := labels.Parse(o.DisruptNodes)
	switch {
	case !o.Given() && o.DisruptNodes+o.Allow.String()+o.ImageMirror+o.RebootCommand != "":
		return errors.New("--disrupt-nodes, --allow, --image-mirror and --reboot-command are for an existing cluster; name one with --kubeconfig")
	case o.InCluster && o.Kubeconfig+o.Context != "":
		return errors.New("--in-cluster cannot go with --kubeconfig or --context")
	case err != nil:
		return fmt.Errorf("--disrupt-nodes: %w", err)
	case o.DisruptNodes != "" && selector.Empty():
		return errors.New("--disrupt-nodes: a blank selector would match every node")
	case len(o.Allow) > 0 && o.DisruptNodes == "":
		return errors.New("--allow needs --disrupt-nodes, to say where")
	case o.RebootCommand != "" && !slices.Contains(o.hazards(), guarantee.PowerCut):
		return errors.New("--reboot-command needs --disrupt-nodes and --allow power-cut")
	}
	_, err = Busybox(o.ImageMirror)
	return err
}

func (o Options) hazards() []guarantee.Hazard {
	return slices.DeleteFunc(guarantee.Hazards(), func(h guarantee.Hazard) bool { return !o.Allows(h) })
}

// Allows reports whether --allow consents to a hazard.
func (o Options) Allows(h guarantee.Hazard) bool {
	return o.allows(string(h)) || o.allows(everyHazard) && !h.NeedsOwnWord()
}

func (o Options) allows(word string) bool {
	return slices.Contains(o.Allow, word)
}

// Busybox returns the one image that the suites need, from a mirror if one is given.
func Busybox(mirror string) (string, error) {
	image := strings.TrimSuffix(cmp.Or(mirror, "docker.io/library"), "/") + "/" + testbed.PublishedBusybox
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return "", fmt.Errorf("--image-mirror: %q is not a registry with an optional path, such as registry.example:5000/mirror", mirror)
	}
	return image, nil
}
