// Package upstream lists the disruptive specs of the pinned Kubernetes release, and what covers each here.
package upstream

// Specs are specs of one file that test alike. Exactly one of By and WhyNot is set.
type Specs struct {
	// File is a path under test/, and Lines are where the specs begin.
	File  string
	Lines []int
	// About is a paraphrase.
	About string
	// By is the guarantee that puts a like pod through a like fault.
	By     string
	WhyNot string
}

const (
	containerLifecycle = "e2e_node/container_lifecycle_test.go"
	kubeletRestarts    = "e2e_node/restart_test.go"
	nodeShutdown       = "e2e_node/node_shutdown_linux_test.go"
)

// Ledger has each spec for Linux that stops a kubelet, a container runtime or a node.
var Ledger = []Specs{
	{File: containerLifecycle, Lines: []int{1718, 6123}, About: "Start order after a reboot", By: "reboot.init-order"},
	{File: containerLifecycle, Lines: []int{1912, 1952}, About: "Finished init containers", By: "lifecycle.init-not-repeated"},
	{File: containerLifecycle, Lines: []int{2079, 2115}, About: "The same, while a later one runs", By: "lifecycle.init-not-repeated"},
	{File: containerLifecycle, Lines: []int{6390, 6394}, About: "A sidecar's new image, set while down", By: "lifecycle.image-change"},
	{File: containerLifecycle, Lines: []int{6474, 6492, 6519, 6872}, About: "A Ready pod with at most one probe", By: "restart.ready-stays-ready"},
	{File: containerLifecycle, Lines: []int{6813}, About: "A sidecar with no probe", By: "restart.containers-survive"},
	{File: containerLifecycle, Lines: []int{6546, 6582, 6605, 6646, 6687, 6838, 6906}, About: "Other mixes of probes, Ready", By: "restart.mixed-probes"},
	{File: containerLifecycle, Lines: []int{7037, 7283}, About: "A failing readiness probe", By: "restart.unready-stays-unready"},
	{File: containerLifecycle, Lines: []int{7064, 7100, 7141, 7317}, About: "Other mixes of probes, unready", By: "restart.mixed-probes"},
	{File: containerLifecycle, Lines: []int{7367}, About: "An exit beside a probed sidecar", By: "lifecycle.init-not-repeated"},
	{File: "e2e_node/pod_status_test.go", Lines: []int{39}, About: "The phase after a reboot", By: "reboot.phase-follows-init"},
	{File: "e2e_node/restart_all_containers_test.go", Lines: []int{62, 156}, About: "A restart halfway through RestartAllContainers", By: "lifecycle.restart-rules"},
	{File: "e2e/apps/daemon_restart.go", Lines: []int{339}, About: "Restart counts after a kubelet restart", By: "restart.containers-survive"},
	{File: "e2e_node/pods_api_test.go", Lines: []int{637}, About: "The Pods API", By: "restart.pods-api"},
	{File: kubeletRestarts, Lines: []int{95}, About: "A runtime that is killed, which ours does once and under one pod", By: "runtime.outage-reported"},
	{File: kubeletRestarts, Lines: []int{150}, About: "Finished pods hold no CPU", By: "resources.allocation-survives"},
	{File: kubeletRestarts, Lines: []int{218, 329}, About: "Ended and rejected pods go", By: "termination.deleted-while-down"},
	{File: kubeletRestarts, Lines: []int{375}, About: "A deleted pod that no longer suits its node", By: "termination.deleted-while-down"},
	{File: "e2e_node/unknown_pods_test.go", Lines: []int{131}, About: "A pod deleted by force", By: "termination.deleted-while-down"},
	{File: "e2e_node/unknown_pods_test.go", Lines: []int{70}, About: "A manifest removed while down", By: "staticpod.follows-manifest"},
	{File: "e2e_node/mirror_pod_test.go", Lines: []int{835}, About: "A static pod's status", By: "restart.containers-survive"},
	{File: "e2e_node/mirror_pod_grace_period_test.go", Lines: []int{164}, About: "A static pod ends with the runtime down", By: "staticpod.follows-manifest"},
	{File: "e2e_node/static_pod_test.go", Lines: []int{42}, About: "A static pod's lost init container", By: "staticpod.init-and-sidecars"},
	{File: "e2e_node/static_pod_test.go", Lines: []int{115}, About: "A static pod's lost sidecar", By: "staticpod.init-and-sidecars"},
	{File: "e2e_node/standalone_test.go", Lines: []int{338, 691}, About: "Static pods with no API server", By: "staticpod.standalone"},
	{File: nodeShutdown, Lines: []int{115}, About: "DisruptionTarget", By: "generation.node-shutdown"},
	{File: nodeShutdown, Lines: []int{221, 550}, About: "The order and periods of a shutdown", By: "shutdown.by-priority"},
	{File: nodeShutdown, Lines: []int{356}, About: "A shutdown that is called off", By: "shutdown.admission"},
	{File: nodeShutdown, Lines: []int{413}, About: "The node's lease in a shutdown", By: "shutdown.admission"},

	{File: "e2e_node/cgroup_reconciliation_test.go", Lines: []int{239}, About: "Cgroups that were changed from outside, of which ours tries the memory limit", By: "nodesetup.reservations-enforced"},
	{File: "e2e_node/memory_qos_test.go", Lines: []int{737}, About: "Memory QoS after a change of settings", By: "resources.memory-qos"},
	{File: "e2e_node/memory_qos_test.go", Lines: []int{636, 678, 809, 1012}, About: "Memory QoS that is turned off again", WhyNot: "It needs cgroup v2. A spec on the virtual machine could cover it, and none does."},
	{File: "e2e_node/memory_qos_test.go", Lines: []int{1271}, About: "Memory protection that outlasts its gate", WhyNot: "Upstream calls what it expects a limitation, so it is no guarantee."},
	{File: "e2e_node/cpu_manager_test.go", Lines: []int{1011}, About: "Whole physical cores", WhyNot: "It needs several cores with two threads each."},
	{File: "e2e_node/podresources_test.go", Lines: []int{1948}, About: "The pod-resources API", By: "resources.exclusive-cpus"},
	{File: "e2e_node/device_manager_test.go", Lines: []int{232}, About: "A plugin that comes back late", By: "device.after-power-cut"},
	{File: "e2e_node/device_plugin_test.go", Lines: []int{357, 411, 473, 579, 644}, About: "Device assignments", By: "device.assignment-survives"},
	{File: "e2e_node/device_plugin_test.go", Lines: []int{971}, About: "A reboot with no plugin", By: "device.after-power-cut"},
	{File: "e2e_node/dra_test.go", Lines: []int{113, 186, 272, 303, 354, 385}, About: "DRA claims", By: "device.claims"},
	{File: "e2e_node/dra_test.go", Lines: []int{142, 165}, About: "A DRA driver's registration fails", By: "device.claims"},
	{File: "e2e_node/dra_test.go", Lines: []int{706, 731}, About: "A DRA call is under way", By: "device.claims"},
	{File: "e2e_node/dra_test.go", Lines: []int{758}, About: "ResourceSlices", By: "nodesetup.status-restored"},

	{File: "e2e/storage/csimock/csi_kubelet_restart.go", Lines: []int{47}, About: "A claim deleted in use", By: "volume.csi-calls"},
	{File: "e2e/storage/generic_persistent_volume-disruptive.go", Lines: []int{54}, About: "A mount outlasts a restart", By: "volume.csi-calls"},
	{File: "e2e/storage/generic_persistent_volume-disruptive.go", Lines: []int{58, 62}, About: "A mount of a deleted pod", By: "volume.cleaned-up"},
	{File: "e2e/storage/nfs_persistent_volume-disruptive.go", Lines: []int{129}, About: "An NFS mount outlasts a restart, for which ours has a local volume", By: "volume.data-survives"},
	{File: "e2e/storage/nfs_persistent_volume-disruptive.go", Lines: []int{133, 137}, About: "An NFS mount of a deleted pod, for which ours has a local volume", By: "volume.cleaned-up"},
	{File: "e2e/storage/non_graceful_node_shutdown.go", Lines: []int{80}, About: "A volume leaves a dead node", By: "volume.leaves-dead-node"},
	{File: "e2e/storage/static_pods.go", Lines: []int{65}, About: "Static pods beside a CSI volume", By: "partition.restart-without-api"},
	{File: "e2e/storage/testsuites/disruptive.go", Lines: []int{153}, About: "A volume outlasts a restart", By: "volume.csi-calls"},
	{File: "e2e/storage/testsuites/disruptive.go", Lines: []int{215, 221}, About: "A volume passes to a new pod", By: "volume.cleaned-up"},
	{File: "e2e/storage/testsuites/disruptive.go", Lines: []int{228, 235}, About: "A volume passes to a pod with another SELinux context", WhyNot: "It needs SELinux, which podproof's nodes lack."},
	{File: "e2e/storage/testsuites/disruptive.go", Lines: []int{154}, About: "A block volume outlasts a restart", By: "volume.csi-calls"},
	{File: "e2e/storage/testsuites/disruptive.go", Lines: []int{159, 164}, About: "A block volume of a deleted pod", By: "volume.cleaned-up"},
	{File: "e2e/storage/testsuites/subpath.go", Lines: []int{340, 353}, About: "A subPath is unmounted", By: "volume.cleaned-up"},

	{File: "e2e_node/cgroup_driver_from_cri_test.go", Lines: []int{52, 71}, About: "The metric for an old runtime", By: "runtime.older-runtime"},
	{File: "e2e_node/hugepages_reporting_test.go", Lines: []int{79, 123}, About: "Available memory", By: "nodesetup.huge-pages"},
	{File: "e2e_node/hugepages_test.go", Lines: []int{304, 332}, About: "Sizes of huge pages", By: "nodesetup.status-restored"},
	{File: "e2e_node/image_gc_test.go", Lines: []int{80}, About: "The age of unused images", WhyNot: "It needs an image to pull, and podproof has no registry."},
	{File: "e2e_node/kubelet_config_dir_test.go", Lines: []int{53, 189}, About: "Drop-in configuration", By: "nodesetup.drop-ins-merge"},
	{File: "e2e_node/node_container_manager_test.go", Lines: []int{76}, About: "The cgroup of all pods", By: "nodesetup.reservations-enforced"},
	{File: "e2e_node/node_container_manager_test.go", Lines: []int{89}, About: "A restart with systemd and no CPU manager", By: "restart.containers-survive"},
	{File: "e2e_node/os_label_rename_test.go", Lines: []int{44}, About: "The node's labels", By: "nodesetup.status-restored"},
	{File: "e2e_node/criproxy_test.go", Lines: []int{377}, About: "Streaming CRI calls", By: "runtime.older-runtime"},
	{File: "e2e_node/memory_qos_test.go", Lines: []int{559}, About: "The default of memory QoS", By: "resources.memory-qos"},
	{File: "e2e_node/runtime_conformance_test.go", Lines: []int{80}, About: "Registry credentials", WhyNot: "It needs a registry."},
}
