# After a power cut, a Never pod whose container has its own policy neither restarts nor ends. See docs/findings.md.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: podproof
          restartPolicy: Always
steps:
  - wait: web ready
  - fault: power-cut
