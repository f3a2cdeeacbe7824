# A second deletion shortens the grace period in the API, and the kubelet keeps to the first. Run on 1.37.2.
# https://github.com/kubernetes/kubernetes/issues/83916
kind: Scenario
formatVersion: 1
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: stubborn}
    spec:
      terminationGracePeriodSeconds: 62
      containers: [{name: main, image: podproof, args: [linger]}]
steps:
  - wait: stubborn ready
  - delete: {name: stubborn}
  - wait: 2s
  - delete: {name: stubborn, gracePeriodSeconds: 2}
