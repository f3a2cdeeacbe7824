apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-7d9f-x2x
      generateName: web-7d9f-
      namespace: shop
      uid: 0d0b7e0e-0000-4000-8000-000000000001
      resourceVersion: "4711"
      generation: 2
      creationTimestamp: "2026-01-02T03:04:05Z"
      finalizers: [example.com/hold]
      labels: {app: web}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-7d9f, uid: 0d0b7e0e-0000-4000-8000-000000000002, controller: true}]
      managedFields: [{manager: kubelet, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:status": {}}}]
    spec:
      nodeName: node-17
      serviceAccount: web
      serviceAccountName: web
      priorityClassName: shop-high
      priority: 500
      preemptionPolicy: PreemptLowerPriority
      containers: [{name: web, image: "registry.example/library/busybox:1.36", securityContext: {privileged: true}}]
      volumes: [{name: kube-api-access-abcde, projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: 3607}}, {configMap: {name: kube-root-ca.crt}}]}}]
    status: {phase: Running, fieldOfALaterRelease: true}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate, creationTimestamp: null}
    spec:
      manualSelector: false
      selector: {matchLabels: {batch.kubernetes.io/controller-uid: "1"}}
      template:
        metadata: {labels: {batch.kubernetes.io/controller-uid: "1", controller-uid: "1", batch.kubernetes.io/job-name: migrate, job-name: migrate}}
        spec: {restartPolicy: Never, containers: [{name: migrate, image: busybox}]}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: 10.0.0.7, ports: [{port: 80}]}}
