# A container that crashes is restarted, a kubelet restart leaves it alone, and a deadline then ends its pod.
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: main, image: podproof}]
steps:
  - expect: {name: web, conditions: {Ready: true}}
  - exec: {name: web, command: [hostname], output: web}
  - exit: {name: web, code: 3}
  - expect: {name: web, restartCount: 1, exitCode: 3, within: 30s}
  - fault: kubelet-restart
  - expect: {name: web, phase: Running, restartCount: 1, stays: 3s}
  - patch: {name: web, with: {spec: {activeDeadlineSeconds: 1}}}
  - expect: {name: web, phase: Failed, reason: DeadlineExceeded}
