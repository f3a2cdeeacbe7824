package framework

import "time"

// A wait ends as soon as its condition is met, so these only bound failures.
const (
	// setUpTimeout bounds what a spec needs before it can show anything. It
	// allows for the control plane's slowest timers, near a minute each.
	setUpTimeout = 3 * time.Minute
	// outcomeTimeout bounds what a guarantee says will happen. Most of that
	// takes a second or two.
	outcomeTimeout = 45 * time.Second
	// cleanUpTimeout bounds each step of putting a node back.
	cleanUpTimeout = 2 * time.Minute
	// pollInterval paces the few waits that cannot use the recorder.
	pollInterval = 100 * time.Millisecond
)
