# A kubelet restart makes a young container ready that fails its readiness probe. See docs/findings.md.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - name: main
          image: podproof
          readinessProbe: {exec: {command: [fail]}, periodSeconds: 4}
steps:
  - wait: web running
  - fault: kubelet-restart
