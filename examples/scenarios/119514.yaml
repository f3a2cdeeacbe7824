# A node comes back from a partition, and the time at which its pod turned Ready goes backwards.
# https://github.com/kubernetes/kubernetes/issues/119514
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
  - partition: begin
  - wait: 60s
  - partition: end
  - wait: web ready
