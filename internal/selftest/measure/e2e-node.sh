# Runs upstream's e2e_node.test, $1, with further arguments, in place of the node's own kubelet. It prints Ginkgo's report.
mkdir -p /var/e2e-node/bin
cd /var/e2e-node
systemctl stop kubelet

# The specs call sudo, which the node lacks.
printf '#!/bin/sh\nexec "$@"\n' >bin/sudo
chmod +x bin/sudo
# Their containers get the time of day from nmeter, which Debian's busybox lacks.
for busybox in $(find /var/lib/containerd -path '*/fs/bin/busybox'); do
	printf '%s\n' '#!/bin/sh' 'now=$EPOCHREALTIME; echo "$(date -u -d "@${now%.*}" +%T).${now#*.}" | cut -c 1-12' >"${busybox%/*}/nmeter"
	chmod +x "${busybox%/*}/nmeter"
done
# The host's kernel is not under test.
echo '{"os": "Linux"}' >system.json
# The suite's API server signs no certificates.
sed '/^rotateCertificates:/d' /var/lib/kubelet/config.yaml >base.yaml
rm -rf /var/lib/kubelet/pki

PATH=$PWD/bin:$PATH "$@" --node-name "$(uname -n)" --kubelet-config-file base.yaml --system-spec-file system.json \
	--container-runtime-endpoint unix:///run/containerd/containerd.sock --prepull-images=false --report-dir "$PWD" \
	--ginkgo.no-color --ginkgo.json-report report.json >log 2>&1 || [ -s report.json ] || { tail -n 3 log >&2; exit 1; }
cat report.json
