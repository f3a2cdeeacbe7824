# A Never pod's sidecar that has exited can count as started with no probe. The fix is in late patches of 1.33 and 1.34.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      restartPolicy: Never
      initContainers:
        - name: sidecar
          image: podproof
          restartPolicy: Always
          args: ["1", "1", wait]
          startupProbe: {exec: {command: [fail]}, periodSeconds: 1, failureThreshold: 1000}
      containers:
        - name: main
          image: podproof
steps:
  - wait: 25s
