# A cluster with what managed ones have. Its kubelets have flags and drop-ins that outrank their --config.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs: {admission-control-config-file: /etc/kubernetes/pki/admission.yaml}
nodes:
  - role: control-plane
    extraMounts: [{hostPath: testdata/admission.yaml, containerPath: /etc/kubernetes/pki/admission.yaml, readOnly: true}]
  - role: worker
    extraMounts: &dropins [{hostPath: testdata/kubelet.conf.d, containerPath: /etc/kubelet.conf.d, readOnly: true}]
    kubeadmConfigPatches: &flags
      - |
        kind: JoinConfiguration
        nodeRegistration:
          kubeletExtraArgs: {config-dir: /etc/kubelet.conf.d, eviction-hard: memory.available<100Mi}
  - role: worker
    extraMounts: *dropins
    kubeadmConfigPatches: *flags
