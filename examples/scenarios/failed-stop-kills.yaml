# One failed call to stop a container, and it gets SIGKILL with no grace.
# docs/findings.md#one-failed-call-to-stop-a-container-costs-it-its-grace-period
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: main, image: podproof}]
steps:
  - wait: web ready
  - crashPoint: {name: web, before: StopContainer, fault: call-failure}
  - delete: {name: web}
  - wait: web gone
