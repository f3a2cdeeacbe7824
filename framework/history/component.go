package history

import "k8s.io/apimachinery/pkg/util/version"

// GenerationGate is the feature gate behind observedGeneration on pods.
const GenerationGate = "PodObservedGenerationTracking"

// AtLeast reports whether the component's version is release or later, where
// release is like "1.34". A suffix such as -alpha.1 or -vendor does not count.
func (c Component) AtLeast(release string) bool {
	have, err := version.ParseGeneric(c.Version)
	return err == nil && have.AtLeast(version.MustParseGeneric(release))
}

// TracksGeneration reports whether the component has GenerationGate on. The
// gate is locked on from 1.35, and a later release may stop listing it.
func (c Component) TracksGeneration() bool {
	if on, listed := c.Gates[GenerationGate]; listed {
		return on
	}
	return c.AtLeast("1.35")
}
