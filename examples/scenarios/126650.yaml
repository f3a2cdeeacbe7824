# After a power cut, a pod is Running while its init container runs again. Before 1.32.
# https://github.com/kubernetes/kubernetes/issues/126650
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      initContainers:
        - name: slow
          image: podproof
          args: ["0", wait] # The second run lasts until it is told to exit.
      containers:
        - name: main
          image: podproof
steps:
  - wait: web ready
  - fault: power-cut
  - wait: web running
  - exit: {name: web, container: slow, code: 0}
  - wait: web ready
