kind: Scenario
formatVersion: 2
recordCalls: true
endsAs: {web: Ready}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: main, image: podproof}]
steps:
  - crashPoint: {name: web, container: main, after: StartContainer, fault: kubelet-kill}
  - wait: web ready
  - crashPoint: {before: CreateContainer, skip: 1}
    optional: true
  - exit: {name: web, code: 1}
  - wait: held
  - fault: call-failure
  - partition: begin
  - fault: kubelet-restart
  - partition: end
  - fault: unsynced-power-cut
  - fault: gate-flip
  - fault: kubelet-swap
