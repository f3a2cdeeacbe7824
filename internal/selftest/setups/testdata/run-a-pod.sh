# Runs in a virtual machine that has Docker, and the node image $1 in /var/node.tar.
# It starts a node as kind does, and prints the log of a pod that shows its own memory limit.
[ -e /sys/fs/cgroup/cgroup.controllers ]
systemctl start docker
docker load --quiet --input /var/node.tar >&2
docker run --detach --tty --name node --privileged --cgroupns private --tmpfs /tmp --tmpfs /run --volume /var "$1" >&2
# kind waits for this too. A command that came sooner would sit in the node's root cgroup, which then could have no controllers below it.
timeout 300 sh -c 'until docker logs node | grep -q "Reached target .*Multi-User System"; do sleep 0.5; done'
docker exec -i node sh -e <<'NODE'
trap '[ $? = 0 ] || journalctl -n 20 >&2' EXIT
mkdir -p /var/lib/kubelet
# Kubernetes would take a file that begins with a brace for JSON.
cat >/var/lib/kubelet/config.yaml <<END
---
{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, cgroupDriver: systemd, cgroupRoot: /kubelet, failSwapOn: false,
 staticPodPath: /etc/kubernetes/manifests, authentication: {webhook: {enabled: false}}, authorization: {mode: AlwaysAllow}}
END
cat >/etc/cni/net.d/10-test.conflist <<END
{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
END
cat >/etc/kubernetes/manifests/pod.yaml <<END
---
{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {restartPolicy: Never, containers: [
 {name: main, image: "localhost/podproof/busybox:local", command: [cat, /sys/fs/cgroup/memory.max], resources: {limits: {memory: 64Mi}}}]}}
END
# With no kubeconfig, the kubelet stands alone.
echo 'KUBELET_KUBEADM_ARGS=--kubeconfig= --bootstrap-kubeconfig=' >/var/lib/kubelet/kubeadm-flags.env
systemctl start kubelet
timeout 300 sh -c 'until grep -hs . /var/log/pods/*/main/0.log; do [ $(systemctl show --value -p NRestarts kubelet) -lt 3 ] || exit 1; sleep 0.5; done'
NODE
