# The power is cut before a container starts, and its OnFailure pod stays Pending for good.
# https://github.com/kubernetes/kubernetes/issues/123839
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      restartPolicy: OnFailure
      containers: [{name: main, image: podproof}]
steps:
  - crashPoint: {name: web, before: StartContainer, fault: power-cut}
