# The least that podproof needs of an existing cluster, for the service account
# podproof/podproof. A run checks for these very rules before it starts.
#
# They include creating privileged pods, which is root on every node.
apiVersion: v1
kind: Namespace
metadata: {name: podproof}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: podproof, namespace: podproof}
---
# Every run. Each spec has a namespace of its own, so the rules are cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [create, delete, list]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
  - {apiGroups: [""], resources: [pods, configmaps], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: [""], resources: [pods/status, pods/resize], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [serviceaccounts, replicationcontrollers], verbs: [create, list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [create, delete, list, patch, watch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [create, list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete, list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [create, delete, list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create]}
  - {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# Every run: the leases that keep specs, and runs, off each other's nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: podproof-leases, namespace: default}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, delete, get, list, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: podproof-leases, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podproof-leases}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# With --disrupt-nodes: labels, taints and the pod moves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-disrupt}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [update]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [delete, get, patch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [delete, get, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, delete, get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-disrupt}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-disrupt}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# Optional, with --allow eviction: a run lets its agents take its taints off, in case it is killed,
# and gives a spec's namespace a quota for critical pods where the cluster wants one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-eviction}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-eviction}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-eviction}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# Optional, for the feature Debugging. It allows running commands in any pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-debugging}
rules:
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
  - {apiGroups: [""], resources: [pods/ephemeralcontainers], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-debugging}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-debugging}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# Optional, for the feature Secrets. Patching a Secret shows what is in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-secrets}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-secrets}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# With --allow drivers.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-drivers}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [create, delete, deletecollection, get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, delete]}
  - {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [create, delete, deletecollection]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete, get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-drivers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-drivers}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# With --allow ghost-node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-ghost-node}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-ghost-node}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-ghost-node}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# For `podproof try`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-try}
rules:
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [create, delete, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-try}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-try}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
---
# Optional, for `podproof try` with more kinds of object, with exec steps, and to call Services.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: podproof-try-applications}
rules:
  - {apiGroups: [""], resources: [services, secrets, persistentvolumeclaims, replicationcontrollers], verbs: [create, delete, patch]}
  - {apiGroups: [""], resources: [limitranges], verbs: [create]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [delete, patch]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [create, delete, patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, delete, patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, delete]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: podproof-try-applications}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podproof-try-applications}
subjects: [{kind: ServiceAccount, name: podproof, namespace: podproof}]
