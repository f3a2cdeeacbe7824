# The kubelet is killed as a container starts, and the next one calls it Ready before its startup probe has passed.
# https://github.com/kubernetes/kubernetes/issues/142305
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: slow}
    spec:
      containers:
        - name: main
          image: podproof
          startupProbe: {exec: {command: [fail]}, periodSeconds: 1, failureThreshold: 1000}
          readinessProbe: {exec: {command: [pass]}, periodSeconds: 1}
steps:
  - crashPoint: {name: slow, after: StartContainer, fault: kubelet-kill}
  - wait: 10s
