package startorder

// The feature gates of the candidate kubelet. Both are alpha and off by default.
const (
	// Gate admits a batch of pods by priority, then by age.
	Gate = "PodStartingOrderByPriority"
	// StrictGate does that too, and starts containers in priority order.
	StrictGate = "PodStartingOrderByPriorityStrict"
)
