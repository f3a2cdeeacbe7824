# A container is replaced and the kubelet restarts in a partition. The new container is then ready, and has passed no probe.
# https://github.com/kubernetes/kubernetes/issues/141473
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - {name: main, image: podproof, readinessProbe: {exec: {command: [pass]}, periodSeconds: 2, failureThreshold: 100}}
steps:
  - wait: web ready
  - partition: begin
  - probe: {name: web, kind: readiness, answer: fail}
  - exit: {name: web, code: 1}
  - wait: 13s
  - fault: kubelet-restart
  - partition: end
  - wait: 10s
