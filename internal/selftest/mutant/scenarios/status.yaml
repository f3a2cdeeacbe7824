# A deadline, a readiness gate, an exit code, a failed init container and an emptyDir, through a kubelet restart.
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: timed}
    spec:
      activeDeadlineSeconds: 15
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: podproof}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: gated}
    spec:
      readinessGates: [{conditionType: example.com/open}]
      containers: [{name: main, image: podproof, volumeMounts: [{name: data, mountPath: /data}]}]
      volumes: [{name: data, emptyDir: {}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: failing}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: podproof, args: ["3"]}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: uninitialized}
    spec:
      restartPolicy: Never
      initContainers: [{name: init, image: podproof, args: ["1"]}]
      containers: [{name: main, image: podproof}]
steps:
  - wait: settled
  - fault: kubelet-restart
  - wait: 3s
