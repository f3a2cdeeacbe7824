# A restarted kubelet rejects a pod whose container had exited 0, and the pod ends Succeeded.
# Whether it shows as Failed first is a race.
kind: Scenario
formatVersion: 1
steps:
  - label: {pool: a}
  - create:
      apiVersion: v1
      kind: Pod
      metadata: {name: looping}
      spec:
        nodeSelector: {pool: a}
        containers: [{name: main, image: podproof, args: ["0"]}]
  - wait: 16s
  - label: {pool: null}
  - fault: kubelet-restart
