# A pod can end with a container that still shows as running. It is a race that needs a busy kubelet; see docs/findings.md.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 60
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: podproof}]}
steps:
  - wait: settled
  - fault: shutdown
