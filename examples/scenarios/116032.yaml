# A pod that is deleted while its postStart hook runs gets no signal until the hook returns. Run on 1.37.2.
# https://github.com/kubernetes/kubernetes/issues/116032
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: hooked}
    spec:
      terminationGracePeriodSeconds: 1
      # With no container in its status, the pod would take 60 s to count as settled.
      initContainers: [{name: gate, image: podproof, args: [wait]}]
      containers:
        - name: main
          image: podproof
          lifecycle: {postStart: {exec: {command: [sleep, "65"]}}}
steps:
  - wait: hooked running
  - exit: {name: hooked, container: gate, code: 0}
  - wait: 4s
  - delete: {name: hooked}
