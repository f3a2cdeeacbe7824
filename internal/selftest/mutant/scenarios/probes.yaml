# Each kind of probe, with thresholds and a delay, through a kubelet restart.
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
          args: [listen]
          startupProbe: {tcpSocket: {port: 80}, periodSeconds: 1, failureThreshold: 60}
          readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, failureThreshold: 4}
          livenessProbe: {grpc: {port: 81}, periodSeconds: 1, initialDelaySeconds: 10}
  - apiVersion: v1
    kind: Pod
    metadata: {name: own-image}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox
          command: [sleep, "3600"]
          livenessProbe: {exec: {command: ["true"]}, periodSeconds: 2, timeoutSeconds: 30}
steps:
  - wait: settled
  - wait: 12s
  - probe: {name: web, kind: readiness, answer: fail}
  - wait: web unready
  - probe: {name: web, kind: readiness, answer: pass}
  - wait: web ready
  - fault: kubelet-restart
  - probe: {name: web, kind: liveness, answer: fail}
  - wait: web restarted
  - probe: {name: web, kind: liveness, answer: pass}
