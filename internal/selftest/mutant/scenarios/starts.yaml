# Start order, restarts and back-off.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: ordered}
    spec:
      initContainers:
        - {name: init, image: podproof}
        - name: sidecar
          image: podproof
          restartPolicy: Always
          startupProbe: {exec: {command: [pass]}, initialDelaySeconds: 5, periodSeconds: 1}
      containers: [{name: main, image: podproof}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: crashing}
    spec:
      containers: [{name: main, image: podproof, args: ["1", "1", wait]}]
steps:
  - wait: ordered ready
  - wait: crashing ready
  - fault: kubelet-restart
