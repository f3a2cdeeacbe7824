// Package suites registers every area's guarantees. Import it for that effect.
package suites

import (
	// Each area registers its guarantees as it loads.
	_ "github.com/podproof/podproof/suites/crashpoint"
	_ "github.com/podproof/podproof/suites/daemonset"
	_ "github.com/podproof/podproof/suites/device"
	_ "github.com/podproof/podproof/suites/eviction"
	_ "github.com/podproof/podproof/suites/generation"
	_ "github.com/podproof/podproof/suites/lifecycle"
	_ "github.com/podproof/podproof/suites/longwait"
	_ "github.com/podproof/podproof/suites/nodesetup"
	_ "github.com/podproof/podproof/suites/partition"
	_ "github.com/podproof/podproof/suites/podmove"
	_ "github.com/podproof/podproof/suites/ports"
	_ "github.com/podproof/podproof/suites/priority"
	_ "github.com/podproof/podproof/suites/reboot"
	_ "github.com/podproof/podproof/suites/resources"
	_ "github.com/podproof/podproof/suites/restart"
	_ "github.com/podproof/podproof/suites/runonce"
	_ "github.com/podproof/podproof/suites/runtime"
	_ "github.com/podproof/podproof/suites/scale"
	_ "github.com/podproof/podproof/suites/shutdown"
	_ "github.com/podproof/podproof/suites/staticpod"
	_ "github.com/podproof/podproof/suites/sweep"
	_ "github.com/podproof/podproof/suites/termination"
	_ "github.com/podproof/podproof/suites/upgrade"
	_ "github.com/podproof/podproof/suites/volume"
)
