# Before 1.35, a Never pod's sidecar that has exited gets no more probes, and counts as started.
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
