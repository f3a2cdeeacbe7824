# Runs in a container of Debian, with kind's images/base/files at /from/kind and the runtime at /from/runtime.
# It leaves what kind's base image has.
cp -R /from/kind/. /
chmod -R u+w /etc /kind /usr/local/bin
chmod +x /usr/local/bin/* /kind/bin/*
cp /from/runtime/* /usr/local/bin/
mkdir -p /opt/cni/bin /etc/kubernetes/manifests /kind/manifests
for plugin in host-local loopback ptp portmap; do cp "/usr/lib/cni/$plugin" /opt/cni/bin/; done
cp /from/default-storage.yaml /kind/manifests/
ctr oci spec | jq 'del(.process.rlimits) | .hooks.createContainer = [{path: "/kind/bin/mount-product-files.sh"}]' >/etc/containerd/cri-base.json
ln -s /usr/lib/systemd/systemd /sbin/init

# Only kind's own units start.
rm -f /etc/systemd/system/*.wants/* /usr/lib/systemd/system/multi-user.target.wants/* /usr/lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service
systemctl enable containerd kubelet undo-mount-hacks

# Here it differs from kind's. It leaves the host's kernel alone, and does not lower OOM scores, for which a host may withhold the capability.
sed -i '/restrict_oom_score_adj/s/false/true/' /etc/containerd/config.toml
systemctl mask systemd-binfmt systemd-sysctl systemd-modules-load systemd-pstore systemd-random-seed modprobe@
