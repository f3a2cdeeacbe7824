# A pod succeeds well within its deadline. A kubelet that starts after that time gives it the reason DeadlineExceeded.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: punctual}
    spec:
      restartPolicy: Never
      activeDeadlineSeconds: 15
      containers: [{name: main, image: podproof, args: ["0"]}]
steps:
  - wait: punctual ended
  - wait: 16s
  - fault: kubelet-restart
