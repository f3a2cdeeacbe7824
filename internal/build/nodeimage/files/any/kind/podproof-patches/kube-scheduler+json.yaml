# There is only one, and on a busy machine it would exit for having been slow to renew its lease.
- {op: add, path: /spec/containers/0/command/-, value: --leader-elect=false}
