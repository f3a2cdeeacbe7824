# After a power cut, an OnFailure pod's status freezes while its init container runs again. See docs/findings.md.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: job}
    spec:
      restartPolicy: OnFailure
      initContainers: [{name: slow, image: podproof, args: ["0", wait]}]
      containers: [{name: main, image: podproof}]
steps:
  - wait: job ready
  - fault: power-cut
