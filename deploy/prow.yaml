# A Prow presubmit that gates a change to kubernetes/kubernetes. Prow checks the
# change out, and reads junit_01.xml from $ARTIFACTS.
#
# Set the two marked values. The image needs Go and a wrapper.sh that starts Docker,
# as test-infra's krte has.
presubmits:
  kubernetes/kubernetes:
    - name: pull-kubernetes-podproof
      decorate: true
      decoration_config: {timeout: 60m, grace_period: 2m}
      path_alias: k8s.io/kubernetes
      run_if_changed: ^(pkg/(kubelet|scheduler|controller)/|cmd/kubelet/)
      labels:
        preset-dind-enabled: "true"
      extra_refs:
        - {org: podproof, repo: podproof, base_ref: main, path_alias: github.com/podproof/podproof} # Set: where podproof is.
      spec:
        containers:
          - image: KRTE_IMAGE # Set.
            command: [wrapper.sh, bash, -ec]
            args:
              - |
                podproof=../../github.com/podproof/podproof
                apt-get update && apt-get install -y --no-install-recommends mmdebstrap
                make -C "$podproof" build
                exec "$podproof/bin/podproof" run --kubernetes . --profile gate --timeout 50m
            securityContext: {privileged: true}
            resources:
              requests: {cpu: "4", memory: 12Gi}
              limits: {cpu: "4", memory: 12Gi}
