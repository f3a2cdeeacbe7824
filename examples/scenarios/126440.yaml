# The kubelet is killed before it starts an init container, and the next one never does.
# https://github.com/kubernetes/kubernetes/issues/126440
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      initContainers: [{name: init, image: podproof}]
      containers: [{name: main, image: podproof}]
steps:
  - crashPoint: {name: web, container: init, before: StartContainer, fault: kubelet-kill}
