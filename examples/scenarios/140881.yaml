# An exec readiness probe stops running once its pod is terminating. On 1.35 and 1.36.
# https://github.com/kubernetes/kubernetes/issues/140881
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      terminationGracePeriodSeconds: 20
      containers:
        - name: main
          image: podproof
          args: [linger] # It outlives SIGTERM, with its readiness probe failing.
          readinessProbe: {exec: {command: [pass]}, periodSeconds: 1, failureThreshold: 1}
steps:
  - wait: web ready
  - delete: {name: web}
  - wait: web gone
