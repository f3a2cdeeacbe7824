# A Never pod that was still starting at a power cut stays Pending for good. A slow sidecar holds it there.
# https://github.com/kubernetes/kubernetes/issues/118321
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: once}
    spec:
      restartPolicy: Never
      initContainers:
        - name: sidecar
          image: podproof
          restartPolicy: Always
          startupProbe: {exec: {command: [fail]}, periodSeconds: 1, failureThreshold: 1000}
      containers: [{name: main, image: podproof}]
steps:
  - wait: once running
  - fault: power-cut
