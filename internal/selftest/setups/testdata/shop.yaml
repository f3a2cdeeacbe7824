# The server prints its password and keeps a file on its claim. The second pod cannot start twice.
kind: Scenario
formatVersion: 2
objects:
  - {apiVersion: v1, kind: Secret, metadata: {name: web, namespace: shop}, stringData: {password: open-sesame}}
  - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: web, namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          terminationGracePeriodSeconds: 2
          containers:
            - name: main
              image: busybox
              command: [sh, -c, 'echo "with $password"; echo start >>/data/index.html; exec httpd -f -p 8080 -h /data']
              envFrom: [{secretRef: {name: web}}]
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: locked}
    spec:
      volumes: [{name: data, emptyDir: {}}]
      terminationGracePeriodSeconds: 2
      containers:
        - name: main
          image: busybox
          command: [sh, -c, 'mkdir /data/lock && exec sleep 1d']
          volumeMounts: [{name: data, mountPath: /data}]
steps:
  - wait: recovered
  - fault: power-cut
  - wait: recovered
  - exec: {name: web-0, command: [sh, -c, 'wget -qO- web.shop.svc.cluster.local | wc -l'], output: 2}
  - exec: {name: web-0, command: [sh, -c, 'echo $password'], output: open-sesame}
