# A sidecar's host port does not count in admission. Before 1.34.
# https://github.com/kubernetes/kubernetes/issues/132037
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: holder}
    spec:
      initContainers:
        - name: sidecar
          image: podproof
          restartPolicy: Always
          ports: [{containerPort: 8080, hostPort: 8080}]
      containers:
        - name: main
          image: podproof
steps:
  - wait: holder ready
  - create:
      apiVersion: v1
      kind: Pod
      metadata: {name: second}
      spec:
        containers:
          - name: main
            image: podproof
            ports: [{containerPort: 8080, hostPort: 8080}]
  - wait: settled
