# After a power cut an old init container cannot be removed, and so does not run again.
# https://github.com/kubernetes/kubernetes/issues/137710
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      initContainers: [{name: first, image: podproof}, {name: second, image: podproof}]
      containers: [{name: main, image: podproof}]
steps:
  - wait: web ready
  - crashPoint: {name: web, container: second, before: RemoveContainer, fault: call-failure}
  - fault: power-cut
