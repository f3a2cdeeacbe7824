package trial

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/harness/recorder"
	"github.com/podproof/podproof/internal/scenario"
)

// callScript takes a Service, an address and a port, for each port. It needs nothing on its node, which is not podproof's to change.
const callScript = `call() {
	while :; do
		read -r from _ </proc/uptime
		nc -w 1 "$2" "$3" -e true </dev/null 2>/dev/null
		failed=$?
		read -r to _ </proc/uptime
		echo "$1 $3 $failed $from $to"
		sleep 0.2
	done
}
while [ $# -gt 0 ]; do call "$1" "$2" "$3" & shift 3; done
trap exit TERM
wait`

const (
	// callerLimit allows for pulling its image.
	callerLimit = time.Minute
	// callerSilence is the longest gap between calls that still counts as calling.
	callerSilence = 10 * time.Second
)

func services(s scenario.Scenario) (all []*v1.Service) {
	for _, o := range s.Objects {
		if service, is := o.Manifest.(*v1.Service); is {
			all = append(all, service)
		}
	}
	return all
}

func selectedBy(s scenario.Scenario, service *v1.Service) []scenario.Object {
	return slices.DeleteFunc(slices.Clone(s.AllObjects()), func(o scenario.Object) bool {
		return o.Containers() == nil || !labels.SelectorFromSet(service.Spec.Selector).Matches(o.PodLabels())
	})
}

// callablePorts returns those that a caller connects to. With no cluster IP, they are the pods' own.
func callablePorts(s scenario.Scenario, service *v1.Service) (ports []int32) {
	selected := selectedBy(s, service)
	if len(selected) == 0 || len(service.Spec.Selector) == 0 || service.Spec.Type == v1.ServiceTypeExternalName {
		return nil
	}
	for _, p := range service.Spec.Ports {
		switch {
		case p.Protocol != "" && p.Protocol != v1.ProtocolTCP:
		case service.Spec.ClusterIP != v1.ClusterIPNone || p.TargetPort.String() == "0":
			ports = append(ports, p.Port)
		case p.TargetPort.IntVal != 0:
			ports = append(ports, p.TargetPort.IntVal)
		default:
			ports = append(ports, namedPorts(selected[0], p.TargetPort.StrVal)...)
		}
	}
	return slices.Compact(ports)
}

func namedPorts(o scenario.Object, name string) (ports []int32) {
	for _, c := range o.Containers() {
		for _, p := range c.Ports {
			if p.Name == name {
				ports = append(ports, p.ContainerPort)
			}
		}
	}
	return ports
}

// caller is a pod on another node that connects to each Service, five times a second. The nil one does nothing.
type caller struct {
	note func(mark string, facts map[string]string)
	// heard is when the latest call that has been read began, in Unix nanoseconds.
	heard atomic.Int64
	lost  atomic.Bool
}

// startCaller leaves the Services unmeasured if it cannot, since the verdict on Kubernetes does not need it.
func (t *trial) startCaller(ctx context.Context) {
	if t.Application == nil || !slices.ContainsFunc(services(t.scenario), func(s *v1.Service) bool { return callablePorts(t.scenario, s) != nil }) {
		return
	}
	t.caller = &caller{note: t.NoteNow}
	log, err := t.runCaller(ctx)
	if err != nil {
		t.caller.lose(err)
		return
	}
	go func() {
		defer func() { _ = log.Close() }()
		t.caller.lose(t.caller.read(log, time.Now))
	}()
}

func (t *trial) runCaller(ctx context.Context) (io.ReadCloser, error) {
	if t.LacksAddOns {
		return nil, errors.New("the cluster has no Services")
	}
	command := []string{"sh", "-c", callScript, "sh"}
	for _, s := range services(t.scenario) {
		address, made := t.clusterIPs[s.Name]
		if !made {
			return nil, fmt.Errorf("the Service %q was left out", s.Name)
		}
		if address == v1.ClusterIPNone {
			address = s.Name
		}
		for _, port := range callablePorts(t.scenario, s) {
			command = append(command, s.Name, address, strconv.Itoa(int(port)))
		}
	}
	if _, err := t.Pods().Create(ctx, t.Build(t.callerPod(command)), metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	err := wait.PollUntilContextTimeout(ctx, lookEvery, callerLimit, true, func(ctx context.Context) (bool, error) {
		pod, err := t.Pods().Get(ctx, recorder.Caller, metav1.GetOptions{})
		if err == nil && slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Reason == v1.PodReasonUnschedulable }) {
			err = errors.New("no other node takes its pod")
		}
		return err == nil && pod.Status.Phase == v1.PodRunning, err
	})
	if err != nil {
		return nil, err
	}
	return t.Pods().GetLogs(recorder.Caller, &v1.PodLogOptions{Follow: true}).Stream(ctx)
}

// callerPod goes to the control plane of a cluster of podproof's, whose other workers may be other runs'.
func (t *trial) callerPod(command []string) *workload.Pod {
	spec := v1.PodSpec{
		Containers: []v1.Container{{Name: "caller", Image: t.Busybox, Command: command}}, AutomountServiceAccountToken: new(false),
		NodeSelector: map[string]string{v1.LabelOSStable: "linux"},
		Affinity: &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
			MatchFields: []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpNotIn, Values: []string{t.Node().Name}}},
		}}}}},
	}
	if !t.OnExisting {
		const role = "node-role.kubernetes.io/control-plane"
		spec.NodeSelector[role], spec.Tolerations = "", []v1.Toleration{{Key: role, Operator: v1.TolerationOpExists}}
	}
	return workload.From(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: recorder.Caller}, Spec: spec}).Once()
}

// read notes each change in what a port answers, until the log ends. Times are the caller's, since a log comes late.
func (c *caller) read(log io.Reader, now func() time.Time) error {
	var boot time.Time
	failing, ended := map[string]bool{}, map[string]float64{}
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		var service, port string
		var failed int
		var from, to float64
		if _, err := fmt.Sscan(lines.Text(), &service, &port, &failed, &from, &to); err != nil {
			return fmt.Errorf("it printed %.100q", lines.Text())
		}
		key, after := service+" "+port, func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
		if latest := now().Add(-after(to)); boot.IsZero() || latest.Before(boot) {
			boot = latest
		}
		was, seen := failing[key]
		if seen && after(from-ended[key]) > callerSilence {
			return fmt.Errorf("it made no call for %.0f s", from-ended[key])
		}
		if failing[key], ended[key] = failed != 0, to; !seen || was != failing[key] {
			facts := map[string]string{"service": service, "port": port, "since": boot.Add(after(to)).UTC().Format(time.RFC3339Nano)}
			if failing[key] {
				facts["fails"], facts["since"] = "yes", boot.Add(after(from)).UTC().Format(time.RFC3339Nano)
			}
			c.note(application.ServiceMark, facts)
		}
		c.heard.Store(boot.Add(after(from)).UnixNano())
	}
	return errors.Join(errors.New("its log ended"), lines.Err())
}

func (c *caller) lose(why error) {
	if !c.lost.Swap(true) {
		c.note(application.NoCallerMark, map[string]string{"why": "there was no caller: " + why.Error()})
	}
}

// catchUp waits for a call that began after now, so that silence is not taken for an answer.
func (c *caller) catchUp(ctx context.Context) {
	if c == nil {
		return
	}
	now := time.Now().UnixNano()
	if wait.PollUntilContextTimeout(ctx, lookEvery, callerSilence, true, func(context.Context) (bool, error) { return c.lost.Load() || c.heard.Load() > now, nil }) != nil {
		c.lose(errors.New("it fell silent"))
	}
}
