package lifecycle

import (
	"slices"
	"strings"
)

var emptyDirKept = Rule{
	ID: EmptyDirKept, Source: volumes,
	Claim:      "An emptyDir, or the volume of a claim, keeps its data for as long as its pod is on the node, through restarts of the container and through faults.",
	Needs:      "a container that keeps a journal and mounts such a volume",
	Exceptions: []string{"A power cut empties an emptyDir in memory.", "A pod that is stopping may lose it."},
	line: func(c check, p *pod, k *container, _ *run, l Line) {
		if l.Action != Volume {
			return
		}
		state, name, _ := strings.Cut(l.Detail, ":")
		written, at := k.volumes[name], c.now
		if state == "new" {
			if k.volumes == nil {
				k.volumes = map[string]Moment{}
			}
			k.volumes[name] = at
		}
		c.expectEventually(p, k, question{what: "lost the data in its volume " + quote(name) + ".", ask: func() answer {
			// A real power cut also loses what had not reached the disk.
			cut := p.node.cut.between(written, at) && (slices.Contains(p.spec.inMemory, name) || p.node.cut.begin.Time.Sub(written.Time) < CatchUp)
			return brokenUnless(state == "kept" || state == "new" && (!written.happened() || cut) || p.stopping(at) || p.mirror && p.disturbed(), "data-lost")
		}})
	},
}
