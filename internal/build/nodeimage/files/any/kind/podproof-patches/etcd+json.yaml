# The data lives only as long as the cluster.
- {op: add, path: /spec/containers/0/command/-, value: --unsafe-no-fsync}
- {op: add, path: /spec/containers/0/command/-, value: --backend-batch-interval=5s}
