kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes: [{role: control-plane}, {role: worker}, {role: worker}, {role: worker}]
# The API server ends each watch after 5 to 10 seconds, in place of 30 to 60 minutes.
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs: [{name: min-request-timeout, value: "5"}]
