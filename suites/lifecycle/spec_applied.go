package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/judge"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/suites/internal/faults"
)

var _ = framework.Guarantee(guarantee.Guarantee{
	ID: "lifecycle.spec-applied",
	Claim: "A container gets the environment, names, mounts, identity, privileges and limits of its spec, and so does the one that replaces it after a power cut. " +
		"Its pod's status has its addresses and its image. One that may not run does not, and its status says why. One that ends has its termination message.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 20 * time.Second, Hazards: faults.CutsPower, Needs: history.Debugging,
	Cause: lookInside,
	Judge: func(j *judge.Judge, h *history.History) {
		for _, when := range []string{atFirst, afterCut} {
			for _, p := range inspected {
				j.Case(p.name+"-"+when, func(c *judge.Case) {
					found := c.Mark(p.name + "-" + when)
					if s := c.StateAt(c.Pod(p.name), found.At); !c.Expect(s.Ready(), "not-running", s, "Pod %q does not run, although a plain pod does.", p.name) {
						return
					}
					c.Given(len(found.Facts) > 0, "pod %q had restarted more often than the spec made it", p.name)
					for _, look := range slices.Sorted(maps.Keys(p.shows)) {
						c.Expect(found.Facts[look] == p.shows[look], "spec-not-applied", c.StateAt(c.Pod(p.name), found.At),
							"In pod %q, `%s` gives %q; expected %q.", p.name, look, found.Facts[look], p.shows[look])
					}
					expectDetails(c, c.StateAt(c.Pod(p.name), found.At))
					faults.Proven(c, h, node.PowerCut().Name)
				})
			}
		}
		judgeRefusals(j)
		judgeMessages(j)
	},
})

const atFirst, afterCut, refusedMark = "at-first", "after-power-cut", "refused"

// Commands that work on either version of cgroups.
const (
	// Version 2 has no one scale for a request of 200m, but it is above the least weight and below the default.
	cpuShares   = `cd /sys/fs/cgroup; cat cpu/cpu.shares || { [ $(cat cpu.weight) -gt 1 ] && [ $(cat cpu.weight) -lt 100 ] && echo 204; }`
	memoryLimit = `cd /sys/fs/cgroup; cat memory.max || cat memory/memory.limit_in_bytes`
	cpuQuota    = `cd /sys/fs/cgroup; (cat cpu.max || cat cpu/cpu.cfs_quota_us) | cut -d ' ' -f 1`
)

// sharesWithFirst compares a container's namespaces with those of the first process that it sees.
const sharesWithFirst = `for ns in net ipc pid; do [ "$(readlink /proc/1/ns/$ns)" = "$(readlink /proc/self/ns/$ns)" ] && echo same; done`

// inspected are pods, each with what some commands must print in it. Their program is busybox's, since the witness needs root.
var inspected = []struct {
	name, spec string
	shows      map[string]string
}{{
	name: "confined", spec: `
hostname: named
subdomain: group
hostAliases: [{ip: 192.0.2.7, hostnames: [alias.test]}]
dnsPolicy: None
dnsConfig: {nameservers: [192.0.2.53], searches: [search.test], options: [{name: ndots, value: "3"}]}
automountServiceAccountToken: false
securityContext:
  {runAsUser: 1001, runAsGroup: 1002, fsGroup: 1003, supplementalGroups: [1004], supplementalGroupsPolicy: Merge,
   seccompProfile: {type: RuntimeDefault}, sysctls: [{name: net.ipv4.ip_local_port_range, value: 2000 3000}]}
volumes: [{name: disk, emptyDir: {}}, {name: memory, emptyDir: {medium: Memory, sizeLimit: 8Mi}}, {name: absent, configMap: {name: absent, optional: true}}, {name: own, downwardAPI: {items: [{path: name, mode: 288, fieldRef: {fieldPath: metadata.name}}]}}]
containers:
  - name: main
    command: [sh, -c, 'echo "$0" >/disk/argument; trap exit TERM; sleep 1d & wait']
    args: [$(GREETING)]
    workingDir: /disk
    env:
      - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: GREETING, value: hello $(NAME)}
      - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
      - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      - {name: ABSENT, valueFrom: {configMapKeyRef: {name: absent, key: any, optional: true}}}
    envFrom: [{prefix: FROM_, configMapRef: {name: settings}}]
    resources: {limits: {cpu: 200m, memory: 64Mi}}
    securityContext: {runAsUser: 1005, runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [CHOWN]}}
    volumeMounts:
      - {name: disk, mountPath: /disk}
      - {name: disk, mountPath: /part, subPathExpr: $(NAME)}
      - {name: disk, mountPath: /locked, readOnly: true}
      - {name: memory, mountPath: /memory}
      - {name: absent, mountPath: /absent}
      - {name: own, mountPath: /single, subPath: name}
      - {name: own, mountPath: /own}`,
	shows: map[string]string{
		`hostname`: "named", `grep -c "^$ADDRESS.*named.group.*svc" /etc/hosts`: "1", `grep -c ' /proc/timer_list \| /proc/keys ' /proc/mounts | grep -c '[12]'`: "1",
		`ps | grep -c 'kubele[t] '`: "0", `ls /absent | wc -l; echo "$FROM_KEY$ABSENT"`: "0 value",
		`grep -c '^192.0.2.7.*alias.test' /etc/hosts`: "1", `grep -c "^$ADDRESS.*named" /etc/hosts`: "1", `ip address | grep -c "inet $ADDRESS/"`: "1",
		`sort /etc/resolv.conf`: "nameserver 192.0.2.53 options ndots:3 search search.test", `ls /var/run/secrets/kubernetes.io | wc -l`: "0",
		`echo "$GREETING $LIMIT"`: "hello confined 64", `cat /disk/argument`: "hello confined", `readlink /proc/1/cwd`: "/disk", `cat /single`: "confined",
		`id -u; id -G | xargs -n 1 | sort -u`: "1005 1002 1003 1004", `stat -c %g /disk`: "1003", `stat -L -c %a /own/name; cat /own/name`: "440 confined",
		`grep -e CapBnd -e NoNewPrivs -e 'Seccomp:' /proc/1/status`:                                                             "CapBnd: 0000000000000001 NoNewPrivs: 1 Seccomp: 2",
		`cat /proc/sys/net/ipv4/ip_local_port_range`:                                                                            "2000 3000",
		`for m in / /locked /disk /proc/sys /own; do grep " $m " /proc/mounts | tail -n 1 | cut -d ' ' -f 4 | cut -c 1-2; done`: "ro ro rw ro ro",
		`echo shared >/part/file; cat /disk/confined/file`:                                                                      "shared", `df -k /memory | awk 'NR == 2 { print $1, $2 }'`: "tmpfs 8192",
		memoryLimit: "67108864", cpuQuota: "20000", cpuShares: "204", `cat /proc/1/oom_score_adj | grep -c -e '^-' -e '^0$'`: "1",
	},
}, {
	name: "open", spec: `
shareProcessNamespace: true
containers:
  - {name: main, command: [sh, -c, 'trap exit TERM; sleep 1d & wait'], tty: true, stdin: true}
  - {name: other, command: [sh, -c, 'trap exit TERM; sleep 2d & wait']}`,
	shows: map[string]string{
		`hostname; id -u`: "open 0", `ps | grep -c 'sleep 2[d]$'`: "1", `cat /proc/self/oom_score_adj`: "1000", `ls /dev/pts | grep -c '^0$'`: "1",
		`grep NoNewPrivs /proc/self/status`: "NoNewPrivs: 0", `touch /written && echo yes`: "yes", `ls /dev/termination-log`: "/dev/termination-log",
		`ls /var/run/secrets/kubernetes.io/serviceaccount`: "ca.crt namespace token", `env | grep -c ^KUBERNETES_SERVICE_HOST=`: "1",
	},
}, {
	name: "host", spec: `
hostNetwork: true
hostPID: true
hostIPC: true
volumes: [{name: disk, emptyDir: {}}]
containers:
  - name: main
    command: [sh, -c, 'trap exit TERM; sleep 1d & wait']
    env: [{name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: HOST, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
    resources: {requests: {memory: 64Mi}}
    volumeMounts: [{name: disk, mountPath: /private}, {name: disk, mountPath: /follows, mountPropagation: HostToContainer}]
    securityContext: {privileged: true}`,
	shows: map[string]string{
		`cat /proc/[0-9]*/comm | grep -x kubelet | uniq`: "kubelet", sharesWithFirst: "same same same", `test "$ADDRESS" = "$HOST" && echo same`: "same",
		`grep -c ' /proc/keys ' /proc/mounts`: "0", `grep -c '^9[0-9][0-9]$' /proc/self/oom_score_adj`: "1",
		`grep -e master: -e shared: /proc/self/mountinfo | grep -o -e ' /private ' -e ' /follows '`: "/follows",
	},
}}

func lookInside(ctx context.Context, r *framework.Run) {
	n := r.Node()
	framework.CreateObject(ctx, r, r.Client.CoreV1().ConfigMaps(r.Namespace), &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"KEY": "value"}})
	waiting := createRefused(ctx, r)
	for _, p := range inspected {
		pod := &v1.Pod{}
		pod.Name = p.name
		framework.Must(yaml.UnmarshalStrict([]byte(p.spec), &pod.Spec))
		r.Create(ctx, workload.From(pod).On(n.Name))
	}
	waiting = append(waiting, leaveMessages(ctx, r))
	look := func(when string, restarts int32) (running bool) {
		for _, p := range inspected {
			if !r.Await(ctx, until.Pods("running", func(s history.State) bool { return s.Ready() && s.Container(workload.Main).RestartCount == restarts }, p.name)) {
				r.Mark(ctx, p.name+"-"+when)
				return false
			}
			n.NoteWhen(ctx, p.name+"-"+when, func() map[string]string { return runEach(ctx, r, p.name, slices.Sorted(maps.Keys(p.shows))) },
				func(found map[string]string) bool { return maps.Equal(found, p.shows) })
		}
		return true
	}
	if !look(atFirst, 0) {
		return
	}
	r.Await(ctx, waiting...)
	r.Mark(ctx, refusedMark)
	r.Delete(ctx, messages)
	r.Need(ctx, until.Gone(messages))
	n.Inject(ctx, node.PowerCut())
	look(afterCut, 1)
}

// runEach returns the words that each command prints, from one exec.
func runEach(ctx context.Context, r *framework.Run, pod string, commands []string) map[string]string {
	out, err := r.Exec(ctx, pod, workload.Main, append([]string{"sh", "-c", `for look; do echo $(sh -c "$look" 2>/dev/null); done`, "sh"}, commands...)...)
	found := map[string]string{}
	for i, line := range slices.Collect(strings.Lines(out + strings.Repeat("\n", len(commands))))[:len(commands)] {
		found[commands[i]] = framework.Fact(strings.TrimSpace(line), err)
	}
	return found
}
