# After a power cut, the phase is Running between two init containers. From 1.32; see docs/findings.md.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      initContainers:
        - {name: first, image: podproof, args: ["0", wait]}
        - {name: second, image: podproof, args: ["0", wait]}
      containers:
        - name: main
          image: podproof
steps:
  - wait: web ready
  - fault: power-cut
  - wait: web running
  - exit: {name: web, container: first, code: 0}
  - wait: settled
  - exit: {name: web, container: second, code: 0}
  - wait: web ready
