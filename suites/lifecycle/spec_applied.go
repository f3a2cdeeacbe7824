package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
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
		"One that may not run does not, and its status says why. One that ends has its termination message.",
	Reach: guarantee.WholeNode, Since: 2,
}, framework.Spec{
	Name: "power-cut", Workers: 1, Takes: 20 * time.Second, Hazards: faults.CutsPower, Needs: history.Debugging,
	Cause: lookInside,
	Judge: func(j *judge.Judge, h *history.History) {
		for _, when := range []string{atFirst, afterCut} {
			for _, p := range inspected {
				j.Case(p.name+"-"+when, func(c *judge.Case) {
					faults.Proven(c, h, node.PowerCut().Name)
					found := c.Mark(p.name + "-" + when)
					for _, look := range slices.Sorted(maps.Keys(p.shows)) {
						c.Expect(found.Facts[look] == p.shows[look], "spec-not-applied", c.StateAt(c.Pod(p.name), found.At),
							"In pod %q, `%s` gives %q; expected %q.", p.name, look, found.Facts[look], p.shows[look])
					}
				})
			}
		}
		j.EachPod(slices.Sorted(maps.Keys(refused)), func(c *judge.Case, pod *history.Pod) {
			s := c.StateAt(pod, c.Mark(refusedMark).At)
			c.Expect(waitsFor(refused[pod.Name].reason)(s) && len(pod.Journal) == 0, "not-refused", s,
				"The container of pod %q is %s; expected it to wait with %s, and never to have run.", pod.Name, history.Describe(s.Container(workload.Main).State), refused[pod.Name].reason)
		})
		judgeMessages(j)
	},
})

const atFirst, afterCut, refusedMark = "at-first", "after-power-cut", "refused"

// Commands that work on either version of cgroups. The weight of a CPU request has no one scale on version 2.
const (
	memoryLimit = `cd /sys/fs/cgroup; cat memory.max || cat memory/memory.limit_in_bytes`
	cpuQuota    = `cd /sys/fs/cgroup; (cat cpu.max || cat cpu/cpu.cfs_quota_us) | cut -d ' ' -f 1`
)

// inspected are pods, each with what some commands must print in it. Their program is busybox's, since the witness needs root.
var inspected = []struct {
	name, spec string
	shows      map[string]string
}{{
	name: "confined", spec: `
hostname: named
hostAliases: [{ip: 192.0.2.7, hostnames: [alias.test]}]
dnsPolicy: None
dnsConfig: {nameservers: [192.0.2.53], searches: [search.test], options: [{name: ndots, value: "3"}]}
automountServiceAccountToken: false
securityContext:
  {runAsUser: 1001, runAsGroup: 1002, fsGroup: 1003, supplementalGroups: [1004], supplementalGroupsPolicy: Merge,
   seccompProfile: {type: RuntimeDefault}, sysctls: [{name: net.ipv4.ip_local_port_range, value: 2000 3000}]}
volumes: [{name: disk, emptyDir: {}}, {name: memory, emptyDir: {medium: Memory, sizeLimit: 8Mi}}, {name: own, downwardAPI: {items: [{path: name, mode: 288, fieldRef: {fieldPath: metadata.name}}]}}]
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
    resources: {limits: {cpu: 200m, memory: 64Mi}}
    securityContext: {runAsUser: 1005, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [CHOWN]}}
    volumeMounts:
      - {name: disk, mountPath: /disk}
      - {name: disk, mountPath: /part, subPathExpr: $(NAME)}
      - {name: disk, mountPath: /locked, readOnly: true}
      - {name: memory, mountPath: /memory}
      - {name: own, mountPath: /own}`,
	shows: map[string]string{
		`hostname`: "named", `grep -c '^192.0.2.7.*alias.test' /etc/hosts`: "1", `grep -c "^$ADDRESS.*named" /etc/hosts`: "1", `ip address | grep -c "inet $ADDRESS/"`: "1",
		`sort /etc/resolv.conf`: "nameserver 192.0.2.53 options ndots:3 search search.test", `ls /var/run/secrets/kubernetes.io | wc -l`: "0",
		`echo "$GREETING $LIMIT"`: "hello confined 64", `cat /disk/argument`: "hello confined", `readlink /proc/1/cwd`: "/disk",
		`id -u; id -G | xargs -n 1 | sort -u`: "1005 1002 1003 1004", `stat -c %g /disk`: "1003", `stat -L -c %a /own/name; cat /own/name`: "440 confined",
		`grep -e CapBnd -e NoNewPrivs -e 'Seccomp:' /proc/1/status`:                                                        "CapBnd: 0000000000000001 NoNewPrivs: 1 Seccomp: 2",
		`cat /proc/sys/net/ipv4/ip_local_port_range`:                                                                       "2000 3000",
		`for m in / /locked /disk /proc/sys; do grep " $m " /proc/mounts | tail -n 1 | cut -d ' ' -f 4 | cut -c 1-2; done`: "ro ro rw ro",
		`echo shared >/part/file; cat /disk/confined/file`:                                                                 "shared", `df -k /memory | awk 'NR == 2 { print $1, $2 }'`: "tmpfs 8192",
		memoryLimit: "67108864", cpuQuota: "20000", `cat /proc/1/oom_score_adj | grep -c -e '^-' -e '^0$'`: "1",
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
}}

// refused are pods whose container a kubelet must not start, with the reason that it then gives.
var refused = map[string]struct {
	reason string
	change func(*v1.Container)
}{
	"must-not-be-root": {"CreateContainerConfigError", func(k *v1.Container) {
		k.SecurityContext = &v1.SecurityContext{RunAsNonRoot: new(true)}
	}},
	"key-is-missing": {"CreateContainerConfigError", func(k *v1.Container) {
		absent := &v1.ConfigMapKeySelector{LocalObjectReference: v1.LocalObjectReference{Name: "kube-root-ca.crt"}, Key: "absent"}
		k.Env = append(k.Env, v1.EnvVar{Name: "ABSENT", ValueFrom: &v1.EnvVarSource{ConfigMapKeyRef: absent}})
	}},
}

func waitsFor(reason string) func(history.State) bool {
	return func(s history.State) bool {
		waiting := s.Container(workload.Main).State.Waiting
		return waiting != nil && waiting.Reason == reason
	}
}

func lookInside(ctx context.Context, r *framework.Run) {
	n := r.Node()
	var waiting []until.Condition
	for name, pod := range refused {
		r.Create(ctx, workload.New(name, pod.change).On(n.Name))
		waiting = append(waiting, until.Pods("refused", waitsFor(pod.reason), name))
	}
	for _, p := range inspected {
		pod := &v1.Pod{}
		pod.Name = p.name
		framework.Must(yaml.UnmarshalStrict([]byte(p.spec), &pod.Spec))
		r.Create(ctx, workload.From(pod).On(n.Name))
	}
	waiting = append(waiting, leaveMessages(ctx, r))
	look := func(when string, restarts int32) {
		for _, p := range inspected {
			r.Need(ctx, until.Pods("running", func(s history.State) bool { return s.Ready() && s.Container(workload.Main).RestartCount == restarts }, p.name))
			n.NoteWhen(ctx, p.name+"-"+when, func() map[string]string { return runEach(ctx, r, p.name, slices.Sorted(maps.Keys(p.shows))) },
				func(found map[string]string) bool { return maps.Equal(found, p.shows) })
		}
	}
	look(atFirst, 0)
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
