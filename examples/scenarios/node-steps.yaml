# With a shorter back-off set, a static pod is added. Memory pressure then evicts an ordinary pod, and spares the static one.
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: main, image: podproof}]
steps:
  - kubeletSettings: {crashLoopBackOff: {maxContainerRestartPeriod: 2s}}
  - staticPod:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent}
      spec:
        containers: [{name: main, image: podproof}]
  - wait: agent ready
  - pressure: memory
  - expect: {name: web, phase: Failed, reason: Evicted}
  - expect: {name: agent, phase: Running, stays: 5s}
  - pressure: end
  - removeStaticPod: {name: agent}
  - wait: agent gone
