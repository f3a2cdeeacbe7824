# Each container fails its readiness probe. As the deadline passes, some may turn ready.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: late}
    spec:
      activeDeadlineSeconds: 20
      terminationGracePeriodSeconds: 5
      containers:
        - &unready
          name: c0
          image: podproof
          args: [linger]
          readinessProbe: {exec: {command: [fail]}, periodSeconds: 5}
        - {<<: *unready, name: c1}
        - {<<: *unready, name: c2}
        - {<<: *unready, name: c3}
        - {<<: *unready, name: c4}
        - {<<: *unready, name: c5}
        - {<<: *unready, name: c6}
        - {<<: *unready, name: c7}
        - {<<: *unready, name: c8}
        - {<<: *unready, name: c9}
steps:
  - wait: late running
  - wait: 20s
  - patch: {name: late, with: {metadata: {labels: {synced: again}}}}
  - wait: late ended
