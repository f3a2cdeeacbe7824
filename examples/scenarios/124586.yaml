# A kubelet restart fails a running pod whose node lost a label. Upstream disputes that this is a bug.
# https://github.com/kubernetes/kubernetes/issues/124586
kind: Scenario
formatVersion: 1
steps:
  - label: {pool: a}
  - create:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        nodeSelector: {pool: a}
        containers:
          - name: main
            image: podproof
  - wait: web ready
  - label: {pool: null}
  - fault: kubelet-restart
