# Hooks, the grace period, and the order in which containers stop.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: hooked}
    spec:
      initContainers: [{name: sidecar, image: podproof, restartPolicy: Always}]
      containers:
        - name: main
          image: podproof
          lifecycle:
            postStart: {exec: {command: ["true"]}}
            preStop: {exec: {command: [sleep, "3"]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: stubborn}
    spec:
      terminationGracePeriodSeconds: 10
      containers: [{name: main, image: podproof, args: [linger]}]
steps:
  - wait: settled
  - wait: 4s
  - delete: {name: hooked}
  - delete: {name: stubborn}
  - wait: stubborn gone
