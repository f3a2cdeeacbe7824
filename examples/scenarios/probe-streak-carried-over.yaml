# A container fails its liveness probe twice and exits. Its replacement is killed after one failure, with a threshold of 3.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - name: main
          image: podproof
          livenessProbe: {exec: {command: [pass]}, periodSeconds: 6, failureThreshold: 3}
steps:
  - wait: web ready
  - probe: {name: web, kind: liveness, answer: fail}
  - wait: 11s
  - exit: {name: web, code: 1}
  - wait: 14s
  - probe: {name: web, kind: liveness, answer: pass}
