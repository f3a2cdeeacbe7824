# A kubelet restart makes a pod Ready that never passed its startup probe.
# https://github.com/kubernetes/kubernetes/issues/142305
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: slow}
    spec:
      containers:
        - name: main
          image: podproof
          startupProbe: {exec: {command: [fail]}, periodSeconds: 1, failureThreshold: 1000}
steps:
  - wait: slow running
  - wait: 12s # A kubelet takes a younger container for a new one.
  - fault: kubelet-restart
