# A replacement container counts as started before its startup probe passes. From 1.35.
# https://github.com/kubernetes/kubernetes/issues/141155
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
          startupProbe: {exec: {command: [pass]}, periodSeconds: 1, failureThreshold: 1000}
          livenessProbe: {exec: {command: [pass]}, periodSeconds: 1, failureThreshold: 1}
steps:
  - wait: web ready
  - probe: {name: web, kind: startup, answer: fail}
  - probe: {name: web, kind: liveness, answer: fail}
  - wait: web restarted
  - wait: 3s
