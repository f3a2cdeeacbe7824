# A kubelet restart fails a finished pod whose node lost a label. Before 1.31.
# https://github.com/kubernetes/kubernetes/issues/126341
kind: Scenario
formatVersion: 1
steps:
  - label: {pool: a}
  - create:
      apiVersion: v1
      kind: Pod
      metadata: {name: done}
      spec:
        restartPolicy: Never
        nodeSelector: {pool: a}
        containers:
          - name: main
            image: podproof
            args: ["0"]
  - wait: done ended
  - label: {pool: null}
  - fault: kubelet-restart
