# A container that starts slowly gets a second shim, and a runtime restart then ends the pod's sandbox. See docs/findings.md.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - name: main
          image: podproof
steps:
  - wait: web ready
  - fault: runtime-restart
