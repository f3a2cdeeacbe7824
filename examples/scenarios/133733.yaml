# A kubelet restart gives a rejected pod container states. From 1.31.
# https://github.com/kubernetes/kubernetes/issues/133733
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: greedy}
    spec:
      containers:
        - name: main
          image: podproof
          resources: {requests: {cpu: 9999}}
steps:
  - wait: greedy ended
  - wait: 3s
  - fault: kubelet-restart
