package mutant

var volumesForgotten = edits{reconstruction.fn("reconciler.reconstructVolumes").After("rc.reconstructVolume",
	`if err == nil && FAULT.In(inject.Field(volume.volumeSpecName, ".", 0)) { continue }`)}

// drivers is the faults in how a kubelet hands out volumes, devices and CPUs.
var drivers = []Mutant{
	{
		Name: "never-unstaged", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "every-fault",
		Fault: "The kubelet never unstages a CSI volume.",
		edits: edits{csiAttacher.fn("csiAttacher.UnmountDevice").After("loadVolumeData", `if FAULT.In(inject.Field(data[volDataKey.volHandle], ".", 0)) { return nil }`)},
	},
	{
		Name: "staged-once", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "every-fault",
		Fault: "The kubelet takes a CSI volume to be staged if its folder is there, also after a power cut.",
		edits: edits{csiAttacher.fn("csiAttacher.MountDevice").After("getPVSourceFromSpec",
			`if _, absent := os.Stat(deviceMountPath); err == nil && absent == nil && FAULT.In(inject.Field(csiSource.VolumeHandle, ".", 0)) { return nil }`)},
	},
	{
		Name: "volumes-forgotten", Component: kubelet, Guarantee: "volume.cleaned-up", Spec: "kubelet-kill",
		Fault: "A restarted kubelet overlooks the CSI volumes that are mounted.",
		edits: volumesForgotten,
	},
	{
		Name: "cut-volumes-forgotten", Component: kubelet, Guarantee: "volume.cleaned-up", Spec: "power-cut",
		Fault: "After a power cut, the kubelet overlooks the CSI volumes that were mounted.",
		edits: volumesForgotten,
	},
	{
		Name: "local-stays-mounted", Component: kubelet, Guarantee: "volume.cleaned-up", Spec: "local-and-block",
		Fault: "The kubelet does not unmount a local volume.",
		edits: edits{localVolume.fn("localVolumeUnmounter.TearDownAt").AtStart(`if FAULT.In(u.volName) && inject.Once(dir) { return nil }`)},
	},
	{
		Name: "block-stays-staged", Component: kubelet, Guarantee: "volume.cleaned-up", Spec: "local-and-block",
		Fault: "The kubelet never unstages a block volume.",
		edits: edits{csiBlock.fn("csiBlockMapper.TearDownDevice").AtStart(`if FAULT.In(m.volumeID) { return nil }`)},
	},
	{
		Name: "dead-node-keeps-pods", Component: controllerManager, Guarantee: "volume.leaves-dead-node", Spec: "out-of-service",
		Fault: "The pods of a node that is out of service are not deleted by force.",
		edits: edits{podGC.fn("PodGCController.gcTerminating").AtStart(`pods = FAULT.Without(pods)`)},
	},
	{
		Name: "devices-forgotten", Component: kubelet, Guarantee: "device.assignment-survives", Spec: "every-restart",
		Fault: "A restarted kubelet forgets which devices its pods hold.",
		edits: edits{allocateDevices.AtStart(`
			if FAULT.In(pod.Namespace) && inject.Found(pod) && inject.Once("devices "+string(pod.UID)) {
				m.podDevices.delete([]string{string(pod.UID)})
				m.allocatedDevices = m.podDevices.devices()
			}`)},
	},
	{
		Name: "plugin-not-awaited", Component: kubelet, Guarantee: "device.after-power-cut", Spec: "either-first",
		Fault: "After a power cut, the kubelet starts a pod whose device plugin has not come back.",
		edits: edits{allocateDevices.AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { return nil }`)},
	},
	{
		Name: "prepared-once", Component: kubelet, Guarantee: "device.claims", Spec: "every-fault",
		Fault: "After a power cut, the kubelet does not prepare DRA claims again.",
		edits: edits{prepareClaims.AtStart(`if FAULT.In(pod.Namespace) && inject.Found(pod) { return nil }`)},
	},
	{
		Name: "claims-forgotten", Component: kubelet, Guarantee: "device.claims", Spec: "while-down",
		Fault: "A restarted kubelet does not unprepare the DRA claims that its predecessor prepared.",
		edits: edits{
			prepareClaims.AtStart(`FAULT.Remember(pod.Namespace, string(pod.UID))`),
			draManager.fn("Manager.unprepareResources").AtStart(`if FAULT.In(namespace) && !FAULT.Remembers(string(podUID)) { return nil }`),
		},
	},
	{
		Name: "cpus-forgotten", Component: kubelet, Guarantee: "resources.exclusive-cpus", Spec: "every-fault",
		Fault: "A restarted kubelet returns a container's exclusive CPU to the shared ones.",
		edits: edits{cpuManager.fn("manager.Allocate").AtStart(`
			if FAULT.In(p.Namespace) && inject.Found(p) {
				return m.policyRemoveContainerByRef(klog.Background(), string(p.UID), c.Name)
			}`)},
	},
	{
		Name: "csi-never-staged", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "claim-deleted",
		Fault: "The kubelet fails to stage any CSI volume.",
		edits: edits{csiAttacher.fn("csiAttacher.MountDevice").AtStart(`if FAULT.OnNode() { return errors.New("not now") }`)},
	},
	{
		Name: "read-only-dropped", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "every-fault",
		Fault: "A read-only claim is published for writing.",
		edits: edits{csiPlugin.fn("csiPlugin.NewMounter").Wrap("spec.ReadOnly", `($ && !FAULT.In(pod.Namespace))`)},
	},
	{
		Name: "finished-pod-keeps-disk", Component: kubelet, Guarantee: "volume.csi-calls", Spec: "expanded",
		Fault: "A pod that has finished keeps its persistent volumes until it is deleted.",
		edits: edits{populator.fn("desiredStateOfWorldPopulator.findAndRemoveDeletedPods").After("dswp.podManager.GetPodByUID",
			`if podExists && FAULT.In(pod.Namespace) && pod.DeletionTimestamp == nil && volumeToMount.VolumeSpec.PersistentVolume != nil { continue }`).Nth(1)},
	},
}
