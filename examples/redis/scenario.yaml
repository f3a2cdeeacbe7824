# Two Redis servers commit a write, and lose power. The one that syncs keeps it, and the other loses it.
#
#   examples/redis/build-image.sh
#   podproof try examples/redis/scenario.yaml --require-recovery
kind: Scenario
formatVersion: 2
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: redis}
    stringData: {REDISCLI_AUTH: only-an-example}
  - apiVersion: v1
    kind: Service
    metadata: {name: synced}
    spec: {selector: {app: synced}, ports: [{port: 6379}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: synced}
    spec:
      selector: {matchLabels: {app: synced}}
      template:
        metadata: {labels: {app: synced}}
        spec:
          containers:
            - name: redis
              image: localhost/debian-redis:trixie
              command: [/usr/bin/redis-server, --dir, /data, --appendonly, "yes", --appendfsync, always, --requirepass, $(REDISCLI_AUTH)]
              envFrom: [{secretRef: {name: redis}}]
              readinessProbe: {exec: {command: [/usr/bin/redis-cli, -e, dbsize]}, periodSeconds: 1, timeoutSeconds: 5}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Mi}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: unsynced}
    spec:
      selector: {matchLabels: {app: unsynced}}
      template:
        metadata: {labels: {app: unsynced}}
        spec:
          containers:
            - name: redis
              image: localhost/debian-redis:trixie
              command: [/usr/bin/redis-server, --dir, /data, --appendonly, "yes", --appendfsync, "no", --requirepass, $(REDISCLI_AUTH)]
              envFrom: [{secretRef: {name: redis}}]
              readinessProbe: {exec: {command: [/usr/bin/redis-cli, -e, dbsize]}, periodSeconds: 1, timeoutSeconds: 5}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Mi}}}
steps:
  - wait: recovered
  - exec: {name: synced-0, command: [/usr/bin/redis-cli, set, order, paid], output: OK}
  - exec: {name: unsynced-0, command: [/usr/bin/redis-cli, set, order, paid], output: OK}
  - fault: unsynced-power-cut
  - wait: recovered
  - expect: {kind: StatefulSet, name: synced, restartCount: 1, conditions: {Ready: true}}
  - exec: {name: synced-0, command: [/usr/bin/redis-cli, get, order], output: paid}
  - exec: {name: unsynced-0, command: [/usr/bin/redis-cli, exists, order], output: 0}
