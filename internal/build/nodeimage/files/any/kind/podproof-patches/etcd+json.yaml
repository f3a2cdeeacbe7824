# The data lives only as long as the cluster.
- {op: add, path: /spec/containers/0/command/-, value: --unsafe-no-fsync}
