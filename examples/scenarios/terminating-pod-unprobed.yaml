# A restarted kubelet takes a terminating pod for ready, and never probes it.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      terminationGracePeriodSeconds: 25
      containers:
        - name: main
          image: podproof
          args: [linger]
          readinessProbe: {exec: {command: [fail]}, periodSeconds: 1}
steps:
  - wait: web running
  - delete: {name: web}
  - wait: 2s
  - fault: kubelet-restart
