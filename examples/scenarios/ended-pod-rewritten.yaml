# A shutdown ends a pod that is in back-off. The kubelet's next start takes its reason away, and changes its container's state.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: looping}
    spec:
      containers: [{name: main, image: podproof, args: ["0"]}]
steps:
  - wait: 20s
  - fault: shutdown
  - wait: 3s
  - fault: kubelet-restart
