# Plain manifests, for: podproof try examples/workload.yaml --fault kubelet-restart --fault power-cut
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data: {index.html: hello}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      volumes: [{name: site, configMap: {name: site}}]
      containers:
        - name: httpd
          image: busybox:1.37
          command: [httpd, -f, -p, "8080", -h, /site]
          volumeMounts: [{name: site, mountPath: /site}]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: busybox, command: ["true"]}]
