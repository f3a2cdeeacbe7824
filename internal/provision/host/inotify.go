package host

import (
	"fmt"
	"math"
	"os"

	"k8s.io/component-helpers/node/util/sysctl"
)

// What takes inotify instances from root, whose limit every node shares.
const (
	instancesOfHost = 16
	instancesOfNode = 20
	// On cgroup v2 each container takes one, and a spec runs about this many.
	instancesOfPods = 12
)

// Inotify is the kernel's limit on inotify instances, which limits the nodes.
type Inotify struct {
	// Instances is 0 if it is not known, as when the engine has a kernel of its own.
	Instances int
	CgroupV2  bool
}

// ReadInotify returns this machine's limit. A user namespace may have a lower one of its own.
func ReadInotify() (limit Inotify) {
	for _, name := range []string{"fs/inotify/max_user_instances", "user/max_inotify_instances"} {
		if instances, err := sysctl.New().GetSysctl(name); err == nil && (limit.Instances == 0 || instances < limit.Instances) {
			limit.Instances = instances
		}
	}
	_, err := os.Stat("/sys/fs/cgroup/cgroup.controllers")
	limit.CgroupV2 = err == nil
	return limit
}

// Workers returns how many fit beside the control plane.
func (i Inotify) Workers() int {
	if i.Instances == 0 {
		return math.MaxInt
	}
	each := instancesOfNode
	if i.CgroupV2 {
		each += instancesOfPods
	}
	return max(0, (i.Instances-instancesOfHost)/each-1)
}

// Advice says what the limit does to a cluster that could use some workers, or "".
func (i Inotify) Advice(workers int) string {
	if workers <= i.Workers() {
		return ""
	}
	return fmt.Sprintf("fs.inotify.max_user_instances is %d, which leaves room for %d of %d workers. To raise it: sudo sysctl fs.inotify.max_user_instances=512",
		i.Instances, i.Workers(), workers)
}
