# kind applies this file to every cluster. Its own has a provisioner, which needs kube-proxy.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
provisioner: kubernetes.io/no-provisioner
