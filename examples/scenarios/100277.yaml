# A kubelet restart turns a Ready pod with a probe unready for a moment. Before 1.35.
# https://github.com/kubernetes/kubernetes/issues/100277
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
          readinessProbe: {exec: {command: [pass]}, periodSeconds: 1}
steps:
  - wait: web ready
  - wait: 12s # A kubelet takes a younger container for a new one.
  - fault: kubelet-restart
