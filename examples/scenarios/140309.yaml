# The power is cut before the main container starts, and the second init container is then skipped.
# https://github.com/kubernetes/kubernetes/issues/140309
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
  - crashPoint: {name: web, container: main, before: StartContainer, fault: power-cut}
