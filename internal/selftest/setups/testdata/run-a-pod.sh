# Runs in a virtual machine that has Docker, and the node image $1 in /var/node.tar.
# It starts a node as kind does, and prints the log of a pod that shows its own memory limit.
[ -e /sys/fs/cgroup/cgroup.controllers ]
systemctl start docker
docker load --quiet --input /var/node.tar >&2
docker run --detach --tty --name node --privileged --cgroupns private --tmpfs /tmp --tmpfs /run --volume /var "$1" >&2
docker exec -i node sh -e <<'NODE'
await() { timeout 300 sh -c "until $1; do sleep 0.5; done" || { journalctl -n 20 >&2; exit 1; }; }
await 'systemctl is-active --quiet containerd 2>/dev/null'
mkdir -p /var/lib/kubelet
cat >/var/lib/kubelet/config.yaml <<END
{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, cgroupDriver: systemd, cgroupRoot: /kubelet, failSwapOn: false,
 staticPodPath: /etc/kubernetes/manifests, authentication: {webhook: {enabled: false}}, authorization: {mode: AlwaysAllow}}
END
cat >/etc/cni/net.d/10-test.conflist <<END
{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
END
cat >/etc/kubernetes/manifests/pod.yaml <<END
{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {restartPolicy: Never, containers: [
 {name: main, image: "localhost/podproof/busybox:local", command: [cat, /sys/fs/cgroup/memory.max], resources: {limits: {memory: 64Mi}}}]}}
END
# With no kubeconfig, the kubelet stands alone.
echo 'KUBELET_KUBEADM_ARGS=--kubeconfig= --bootstrap-kubeconfig=' >/var/lib/kubelet/kubeadm-flags.env
systemctl start kubelet
await 'grep -hs . /var/log/pods/*/main/0.log'
NODE
