# The kubelet restarts while a postStart hook runs, and the next one shows the container as running.
# https://github.com/kubernetes/kubernetes/issues/122803
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: hooked}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: podproof
          lifecycle: {postStart: {exec: {command: [sleep, "60"]}}}
steps:
  - wait: 8s
  - fault: kubelet-kill
