# Every step of format 1.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      tolerations: [{key: repair, operator: Exists}]
      containers:
        - name: main
          image: podproof
          args: [wait, "1", wait]
          resources: {requests: {cpu: 10m}}
          readinessProbe: {exec: {command: [pass]}, periodSeconds: 1}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {terminationGracePeriodSeconds: 1, containers: [{name: db, image: busybox, command: [sleep, "3600"]}]}
steps:
  - wait: settled
  - label: {pool: a}
  - create: {apiVersion: v1, kind: Pod, metadata: {name: late}, spec: {nodeSelector: {pool: a}, containers: [{name: main, image: podproof}]}}
  - wait: late ready
  - resize: {name: web, resources: {requests: {cpu: 20m}}}
  - probe: {name: web, kind: readiness, answer: fail}
  - wait: web unready
  - kubelet: stop
  - exit: {name: web, container: main, code: 3}
  - evict: {name: late}
  - wait: 2s
  - kubelet: start
  - wait: late gone
  - label: {pool: null}
  - patch: {kind: StatefulSet, name: db, with: {spec: {replicas: 2}}}
  - wait: db-1 ready
  - delete: {name: db-0, gracePeriodSeconds: 0}
  - fault: power-cut
  - taint: {key: repair, effect: NoExecute}
  - wait: db-1 gone
  - taint: {key: repair}
  - {delete: {name: late}, optional: true}
