# podproof as a Sonobuoy plugin; docs/guides/certifying.md shows how to run it.
# image.tar, beside this file in the archive, holds the image.
sonobuoy-config:
  driver: Job
  plugin-name: podproof
  result-format: junit
  description: What Kubernetes does to pods when a kubelet restarts or a node loses power
spec:
  name: plugin
  image: localhost/podproof/podproof:local
  imagePullPolicy: IfNotPresent
  command: [/podproof, sonobuoy]
  args:
    - --profile=$(PROFILE)
    - --focus=$(FOCUS)
    - --skip=$(SKIP)
    - --disrupt-nodes=$(DISRUPT_NODES)
    - --allow=$(ALLOW)
    - --image-mirror=$(IMAGE_MIRROR)
    - --product=$(PRODUCT)
  # Set these with --plugin-env podproof.NAME=VALUE. As they stand, nothing is disrupted.
  env:
    - {name: PROFILE, value: ""}
    - {name: FOCUS, value: ""}
    - {name: SKIP, value: ""}
    - {name: DISRUPT_NODES, value: ""}
    - {name: ALLOW, value: ""}
    - {name: IMAGE_MIRROR, value: ""}
    - {name: PRODUCT, value: ""}
  volumeMounts:
    - {name: results, mountPath: /tmp/sonobuoy/results}
