# A kubelet restart makes a young container ready that fails its readiness probe. It is a race.
# https://github.com/kubernetes/kubernetes/issues/135795
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 10
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - name: main
              image: podproof
              readinessProbe: {exec: {command: [fail]}, periodSeconds: 1}
steps:
  - wait: 5s
  - fault: kubelet-restart
