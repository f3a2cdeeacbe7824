# A deleted pod waits for its preStop sleep, although its container has exited.
# https://github.com/kubernetes/kubernetes/issues/134338
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: job}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 40
      containers:
        - {name: main, image: podproof, lifecycle: {preStop: {sleep: {seconds: 30}}}}
steps:
  - wait: job ready
  - delete: {name: job}
  - wait: 2s
  - exit: {name: job, code: 0}
  - wait: job gone
