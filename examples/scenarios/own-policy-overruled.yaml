# After a power cut, a container runs again although its own policy is Never, and the pod's status stands still.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - {name: once, image: podproof, restartPolicy: Never}
        - {name: main, image: podproof}
steps:
  - wait: web ready
  - fault: power-cut
