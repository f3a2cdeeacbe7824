package existing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/internal/harness/lease"
	"github.com/podproof/podproof/internal/harness/testbed"
)

// Plan says what running the specs would touch. It is the output of --dry-run.
func (c *Cluster) Plan(specs []testbed.Listing) string {
	var runs, withheld string
	var hazards []guarantee.Hazard
	disrupts := false
	for _, l := range specs {
		if why := c.Target.Withheld(l); why != "" {
			withheld += fmt.Sprintf("  %s: %s\n", l.Text(), why)
			continue
		}
		runs += "  " + l.Text() + "\n"
		hazards, disrupts = append(hazards, l.Spec.Hazards...), disrupts || l.Guarantee.Reach > guarantee.OwnPods
	}

	plan := fmt.Sprintf("Context %q, Kubernetes %s. Nothing has been changed.\n\nIt would use these nodes, and no others:\n  %s\n",
		c.Context, c.Version, strings.Join(c.Target.Names(), "\n  "))
	plan += fmt.Sprintf(`
It would make, and then remove:
  namespaces and PriorityClasses named podproof-RUN-*, and Leases named podproof-NODE in namespace %s
  on each node, pods of %s, one of them privileged
  on each node, systemd units named podproof-RUN-*, and files under /run and /var/lib/podproof
`, lease.Namespace, c.Target.Image)
	if len(c.evictable()) > 0 {
		plan += "  a ClusterRole and its binding, named podproof-RUN-agents, to get and patch those nodes\n"
	}
	if c.Target.Existing.Drivers {
		plan += "  on each node, a CSI driver, a device plugin and a DRA driver, with CSIDrivers and PersistentVolumes\n"
	}
	if disrupts {
		plan += "\nIt would disrupt those nodes:\n  " + fault.DisruptNodes.Harm + "\n"
	} else {
		plan += "\nIt would disrupt nothing.\n"
	}
	for _, h := range guarantee.Hazards() {
		if slices.Contains(hazards, h) && c.Target.Allows(h) {
			plan += fmt.Sprintf("  %s: %s\n", h, h.Harm())
		}
	}
	if c.Target.Existing.RebootCommand != "" && slices.Contains(hazards, guarantee.PowerCut) {
		plan += "  really reboot them, with --reboot-command\n"
	}
	if runs != "" {
		plan += "\nIt would run:\n" + runs
	}
	if withheld != "" {
		plan += "\nIt would not run:\n" + withheld
	}
	return plan
}
