package mutant

import (
	"github.com/podproof/podproof/internal/build/candidate"
	"github.com/podproof/podproof/internal/build/sourceedit"
)

// file is a path in the Kubernetes module. Few packages import those that are
// edited, so little has to be compiled again.
type file string

func (f file) fn(name string) sourceedit.Func {
	return sourceedit.Func{File: string(f), Name: name}
}

const (
	gateHooks        file = candidate.HooksFile
	kubeletMain      file = "pkg/kubelet/kubelet.go"
	kubeletPods      file = "pkg/kubelet/kubelet_pods.go"
	kubeletVolumes   file = "pkg/kubelet/kubelet_volumes.go"
	terminationOrder file = "pkg/kubelet/kuberuntime/kuberuntime_termination_order.go"
	activeDeadline   file = "pkg/kubelet/active_deadline.go"
	emptyDir         file = "pkg/volume/emptydir/empty_dir.go"
	configMap        file = "pkg/volume/configmap/configmap.go"
	secret           file = "pkg/volume/secret/secret.go"
	podWorkers       file = "pkg/kubelet/pod_workers.go"
	allocation       file = "pkg/kubelet/allocation/allocation_manager.go"
	pressureEviction file = "pkg/kubelet/eviction/eviction_manager.go"
	containerStart   file = "pkg/kubelet/kuberuntime/kuberuntime_container.go"
	runtimeManager   file = "pkg/kubelet/kuberuntime/kuberuntime_manager.go"
	admission        file = "pkg/kubelet/lifecycle/predicate.go"
	nodeShutdown     file = "pkg/kubelet/nodeshutdown/nodeshutdown_manager.go"
	shutdownLinux    file = "pkg/kubelet/nodeshutdown/nodeshutdown_manager_linux.go"
	criticalPods     file = "pkg/kubelet/preemption/preemption.go"
	probeManager     file = "pkg/kubelet/prober/prober_manager.go"
	probeWorker      file = "pkg/kubelet/prober/worker.go"
	conditions       file = "pkg/kubelet/status/generate.go"
	statusManager    file = "pkg/kubelet/status/status_manager.go"
	collector        file = "pkg/kubelet/kuberuntime/kuberuntime_gc.go"
	csiAttacher      file = "pkg/volume/csi/csi_attacher.go"
	reconstruction   file = "pkg/kubelet/volumemanager/reconciler/reconstruct.go"
	podCertificates  file = "pkg/kubelet/podcertificate/podcertificatemanager.go"
	deviceManager    file = "pkg/kubelet/cm/devicemanager/manager.go"
	draManager       file = "pkg/kubelet/cm/dra/manager.go"
	cpuManager       file = "pkg/kubelet/cm/cpumanager/cpu_manager.go"
	containerLabels  file = "pkg/kubelet/kuberuntime/labels.go"
	sandboxes        file = "pkg/kubelet/kuberuntime/kuberuntime_sandbox.go"
	kubeletServer    file = "cmd/kubelet/app/server.go"
	podConfig        file = "pkg/kubelet/config/config.go"
	fileStore        file = "pkg/kubelet/util/store/filestore.go"
	nodeStatus       file = "pkg/kubelet/kubelet_node_status.go"
	nodeCgroups      file = "pkg/kubelet/cm/node_container_manager_linux.go"
	localVolume      file = "pkg/volume/local/local.go"
	securityContext  file = "pkg/kubelet/kuberuntime/security_context.go"
	logManager       file = "pkg/kubelet/logs/container_log_manager.go"
	images           file = "pkg/kubelet/kuberuntime/kuberuntime_image.go"
	imageCollector   file = "pkg/kubelet/images/image_gc_manager.go"
	containerLinux   file = "pkg/kubelet/kuberuntime/kuberuntime_container_linux.go"
	csiMounter       file = "pkg/volume/csi/csi_mounter.go"
	csiExpander      file = "pkg/volume/csi/expander.go"
	volumeManager    file = "pkg/kubelet/volumemanager/volume_manager.go"
	prober           file = "pkg/kubelet/prober/prober.go"
	projected        file = "pkg/volume/projected/projected.go"
	runtimeState     file = "pkg/kubelet/runtime.go"
	csiBlock         file = "pkg/volume/csi/csi_block.go"
	evictionHelpers  file = "pkg/kubelet/eviction/helpers.go"
	populator        file = "pkg/kubelet/volumemanager/populator/desired_state_of_world_populator.go"
	csiPlugin        file = "pkg/volume/csi/csi_plugin.go"
	volumeOperations file = "pkg/volume/util/operationexecutor/operation_generator.go"
	subPaths         file = "pkg/volume/util/subpath/subpath_linux.go"
	podCgroups       file = "pkg/kubelet/cm/pod_container_manager_linux.go"
	podsAPI          file = "pkg/kubelet/apis/pods/server.go"
	draHealth        file = "pkg/kubelet/cm/dra/healthinfo.go"
	tokenManager     file = "pkg/kubelet/token/token_manager.go"
	memoryState      file = "pkg/kubelet/cm/memorymanager/state/state_checkpoint.go"

	// The kubelet admits pods with a function in the first of these.
	schedulerEvents file = "pkg/scheduler/eventhandlers.go"
	scheduleOne     file = "pkg/scheduler/schedule_one.go"
	schedulingQueue file = "pkg/scheduler/backend/queue/scheduling_queue.go"
	portsPlugin     file = "pkg/scheduler/framework/plugins/nodeports/node_ports.go"
	resourcesPlugin file = "pkg/scheduler/framework/plugins/noderesources/fit.go"
	preemption      file = "pkg/scheduler/framework/preemption/executor.go"

	daemonController     file = "pkg/controller/daemon/daemon_controller.go"
	daemonUpdate         file = "pkg/controller/daemon/update.go"
	deploymentController file = "pkg/controller/deployment/deployment_controller.go"
	disruptionController file = "pkg/controller/disruption/disruption.go"
	indexedJobs          file = "pkg/controller/job/indexed_job_utils.go"
	jobController        file = "pkg/controller/job/job_controller.go"
	podGC                file = "pkg/controller/podgc/gc_controller.go"
	replicaSetController file = "pkg/controller/replicaset/replica_set.go"
	taintEviction        file = "pkg/controller/tainteviction/taint_eviction.go"

	replicaSetStrategy file = "pkg/registry/apps/replicaset/strategy.go"
	evictionAPI        file = "pkg/registry/core/pod/storage/eviction.go"
	resizeAdmission    file = "plugin/pkg/admission/podresize/admission.go"
	priorityAdmission  file = "plugin/pkg/admission/priority/admission.go"
)

// The functions that several areas edit.
var (
	addPods           = kubeletMain.fn("Kubelet.HandlePodAdditions")
	updatePod         = podWorkers.fn("podWorkers.UpdatePod")
	podStatus         = kubeletPods.fn("Kubelet.generateAPIPodStatus")
	containerStatuses = kubeletPods.fn("Kubelet.convertToAPIContainerStatuses")
	allocateDevices   = deviceManager.fn("ManagerImpl.allocateContainerResources")
	prepareClaims     = draManager.fn("Manager.PrepareResources")
	podActions        = runtimeManager.fn("kubeGenericRuntimeManager.computePodActions")
)
