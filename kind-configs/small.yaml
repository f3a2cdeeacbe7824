# The smallest cluster that runs every spec: the pod moves, the node loss and
# one DaemonSet spec need two workers.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
  - role: worker
