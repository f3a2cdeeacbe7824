# A kubelet goes down during an exec probe, and the runtime is 30 s late with the container's exit. It is a rare race.
# docs/findings.md#an-abandoned-exec-probe-delays-an-exit
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: podproof
          readinessProbe: {exec: {command: [pass]}, periodSeconds: 1}
steps:
  - wait: web ready
  - wait: 3s
  - fault: kubelet-restart
  - exit: {name: web, code: 1}
  - wait: web ended
