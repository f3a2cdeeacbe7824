package framework

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/reference/podorder"
)

// Configure restarts the node's kubelet with other settings until the spec
// ends. The history has it as a fault.
func (n *Node) Configure(ctx context.Context, settings node.KubeletSettings) {
	ginkgo.GinkgoHelper()
	change := node.FaultOf(fault.KubeletSettings)
	if change.Outage = settings.Standalone; settings.Standalone {
		n.requireDisposable()
	}
	end := n.recordFault(ctx, change)
	n.configure(ctx, fault.KubeletSettings, settings)
	end(map[string]string{"kubelet.digest": n.kubelet.Digest})
}

func (n *Node) configure(ctx context.Context, as fault.Fault, settings node.KubeletSettings) *node.Held {
	ginkgo.GinkgoHelper()
	n.run.require(guarantee.KubeletConfig)
	change, err := n.inside.KubeletChange(ctx, settings)
	Must(err)
	n.run.onCleanUp(restoreNodes, n.awaitKubelet)
	change.Name, change.Hazard = as.Name, guarantee.Hazard(as.Consent.Word)
	held := n.hold(ctx, restoreNodes, change)
	if as != fault.KubeletSwap {
		delete(n.toggled, fault.GateFlip.Name) // Its mount lies beneath this one, so the next flip is a change of its own.
	}
	n.backOff = cmp.Or(settings.CrashLoopBackOff, n.backOff)
	n.identifyKubelet(ctx, settings.Program != "" && as == fault.KubeletSettings || n.kubelet.Candidate)
	for gate, want := range settings.FeatureGates {
		if have, known := n.kubelet.Gates[gate]; !known || have != want {
			ginkgo.Fail(fmt.Sprintf("the kubelet of %s does not report %s=%t", n.Name, gate, want))
		}
	}
	if config, unread := n.config(ctx); unread == nil && !config.has(settings) {
		ginkgo.Fail(fmt.Sprintf("the kubelet of %s did not take the settings %+v", n.Name, settings))
	}
	return held
}

// refusesExclusiveCPUs says why the node lacks history.ExclusiveCPUs, or "".
func (n *Node) refusesExclusiveCPUs(ctx context.Context) string {
	ginkgo.GinkgoHelper()
	switch {
	case target.Existing != nil:
		return "podproof does not change the CPU manager's policy on an existing cluster"
	case n.machine() != nil:
		return UnlessPowerCutIsSimulated(ctx, n)
	}
	Must(n.awaitFit(ctx))
	usable, err := n.inside.Run(ctx, "nproc")
	if Must(err); n.object.Status.Allocatable.Cpu().MilliValue() < 1500 || usable != n.object.Status.Capacity.Cpu().String() {
		return "the node has no second CPU, or may not use all that it reports"
	}
	return n.refusesDebugging(ctx)
}

// Settings returns the fields of the running kubelet's configuration, each as JSON, or nil if it does not show them.
func (n *Node) Settings(ctx context.Context) map[string]json.RawMessage {
	ginkgo.GinkgoHelper()
	if n.configUnread != nil {
		return nil
	}
	settings, err := configz[map[string]json.RawMessage](ctx, n)
	Must(err)
	return settings
}

// UnlessKubelet makes an UnlessNode of an Unless, for a kubelet that may be older than its API server.
func UnlessKubelet(unless func(history.Component) string) func(context.Context, *Node) string {
	return func(ctx context.Context, n *Node) string { return unless(n.describeKubelet(ctx)) }
}

func (n *Node) proxy(path string) string {
	return "/api/v1/nodes/" + n.Name + "/proxy" + path
}

// Page returns what the kubelet serves at a path, such as /pods.
func (n *Node) Page(ctx context.Context, path string) []byte {
	ginkgo.GinkgoHelper()
	page, err := n.page(ctx, path)
	Must(err)
	return page
}

func (n *Node) page(ctx context.Context, path string) ([]byte, error) {
	return n.run.Client.CoreV1().RESTClient().Get().AbsPath(n.proxy(path)).DoRaw(ctx)
}

// KubeletPods returns the spec's pods as the kubelet's Pods API has them. That fails while a kubelet starts.
func (n *Node) KubeletPods(ctx context.Context) ([]v1.Pod, error) {
	return n.workloads.KubeletPods(ctx, n.run.Namespace)
}

// Kubelet returns what the running kubelet has said of itself.
func (n *Node) Kubelet() history.Kubelet { return n.kubelet }

// awaitKubelet waits until a kubelet that has just started answers.
func (n *Node) awaitKubelet(ctx context.Context) error {
	return poll(ctx, "the kubelet of "+n.Name+" answers", func(ctx context.Context) error {
		_, err := n.page(ctx, "/healthz")
		return err
	})
}

// refusesSettings matches the last words of a kubelet that has not yet looked at its pods or its checkpoints.
var refusesSettings = regexp.MustCompile(`failed to (validate|load|merge) kubelet config|failed to set feature gates|in-flight KubeletConfiguration|determined by Node Allocatable`)

// awaitKubeletBack is awaitKubelet after a fault. It ends the spec, for the model to judge, if the kubelet cannot start.
func (n *Node) awaitKubeletBack(ctx context.Context) {
	ginkgo.GinkgoHelper()
	var err error
	for began := time.Now(); time.Since(began) < scaled(setUpTimeout) && ctx.Err() == nil; {
		briefly, cancel := context.WithTimeout(ctx, scaled(agentSilence))
		err = n.awaitKubelet(briefly)
		if cancel(); err == nil {
			return
		}
		if lastWords, exits := n.inside.KubeletKeepsExiting(ctx); exits && refusesSettings.MatchString(lastWords) {
			n.run.kubeletLost = true
			ginkgo.Fail("the kubelet of " + n.Name + " refuses the settings that it was given: " + lastWords)
		} else if exits {
			n.run.Note(ctx, history.KubeletExits, map[string]string{"node": n.Name, "lastWords": lastWords})
			n.run.kubeletLost, n.run.unmet = true, "the kubelet of "+n.Name+" is back"
			ginkgo.Fail("the kubelet of " + n.Name + " exits each time that it starts: " + lastWords)
		}
	}
	Must(cmp.Or(err, ctx.Err()))
}

func (r *Run) faulted() (faulted bool) {
	r.View(func(h *history.History) { faulted = len(h.Faults) > 0 })
	return faulted
}

// notePanics records each kubelet that has panicked during the spec. One that does so just after a fault, or answers between its panics, may show in no other way.
func (r *Run) notePanics(ctx context.Context) (found bool) {
	ctx, cancel := context.WithTimeout(ctx, scaled(agentSilence))
	defer cancel()
	var began time.Time
	r.View(func(h *history.History) { began = h.First.Time })
	for _, n := range r.Nodes {
		if lastWords, err := n.inside.KubeletPanic(ctx, time.Since(began)); err == nil && lastWords != "" {
			r.NoteNow(history.KubeletExits, map[string]string{"node": n.Name, "lastWords": lastWords})
			found = true
		}
	}
	return found
}

func (n *Node) describeKubelet(ctx context.Context) history.Component {
	ginkgo.GinkgoHelper()
	n.awaitKubeletBack(ctx)
	component, err := describe(ctx, n.run.Client, n.proxy("/metrics"))
	Must(err)
	return component
}

// identifyKubelet records what the running kubelet is, by its own account.
func (n *Node) identifyKubelet(ctx context.Context, candidate bool) {
	ginkgo.GinkgoHelper()
	component := n.describeKubelet(ctx)
	digest, cgroup, err := n.inside.Identify(ctx)
	Must(err)
	info := n.object.Status.NodeInfo
	machine := history.Machine{
		Kernel: info.KernelVersion, OS: info.OSImage, Architecture: info.Architecture, Runtime: info.ContainerRuntimeVersion,
		Cgroup: cgroup, Patches: n.Description().Patches,
	}
	config, _ := n.config(ctx) // A kubelet may not serve it, and is then held to the back-off that a spec gave it, or the default.
	n.kubelet = history.Kubelet{
		Component: component, Node: n.Name, Digest: digest, Candidate: candidate, Machine: machine,
		MaxBackOffSeconds: cmp.Or(config.CrashLoopBackOff, n.backOff).MaxContainerRestartPeriod.Seconds(),
	}
	n.run.recorder.Record(history.Record{Kubelet: new(n.kubelet)})
}

const clientRequests = "rest_client_requests_total"

// Patches returns how many PATCH requests the running kubelet has sent. One
// that changes nothing shows in no watch.
func (n *Node) Patches(ctx context.Context) int {
	ginkgo.GinkgoHelper()
	samples, err := scrape(ctx, n.run.Client, n.proxy("/metrics"), clientRequests)
	Must(err)
	total := 0
	for _, s := range samples {
		if s.Metric["method"] == "PATCH" {
			total += int(s.Value)
		}
	}
	return total
}

// Metric returns the value of one of the running kubelet's metrics that has no labels, or 0.
func (n *Node) Metric(ctx context.Context, name string) float64 {
	ginkgo.GinkgoHelper()
	samples, err := scrape(ctx, n.run.Client, n.proxy("/metrics"), name)
	if Must(err); len(samples) == 0 {
		return 0
	}
	return float64(samples[0].Value)
}

// Probes returns how often the running kubelet has had each result from the
// probes of the spec's pods, by "POD/CONTAINER/TYPE/RESULT", as in "web/main/Readiness/failed".
func (n *Node) Probes(ctx context.Context) map[string]int {
	ginkgo.GinkgoHelper()
	counts, _, err := n.probes(ctx)
	Must(err)
	return counts
}

// probes also returns when the kubelet started, which the same page says.
func (n *Node) probes(ctx context.Context) (counts map[string]int, started time.Time, err error) {
	const startTime = "process_start_time_seconds"
	samples, err := scrape(ctx, n.run.Client, n.proxy("/metrics/probes"), "prober_probe_total", startTime)
	counts = map[string]int{}
	for _, s := range samples {
		if m := s.Metric; m[model.MetricNameLabel] == startTime {
			started = time.UnixMilli(int64(s.Value * 1000)).UTC()
		} else if string(m["namespace"]) == n.run.Namespace {
			counts[fmt.Sprintf("%s/%s/%s/%s", m["pod"], m["container"], m["probe_type"], m["result"])] += int(s.Value)
		}
	}
	return counts, started, err
}

// kubeletConfig is the part of a running kubelet's configuration that specs need.
type kubeletConfig struct {
	node.KubeletConfiguration
	CrashLoopBackOff node.BackOff

	CPUManagerPolicy                 string
	EvictionHard                     map[string]string
	ShutdownGracePeriod              metav1.Duration
	ShutdownGracePeriodByPodPriority []podorder.ShutdownGroup
}

func (c kubeletConfig) has(settings node.KubeletSettings) bool {
	for signal, threshold := range settings.EvictionHard {
		if c.EvictionHard[signal] != threshold {
			return false
		}
	}
	if settings.CrashLoopBackOff != (node.BackOff{}) && c.CrashLoopBackOff != settings.CrashLoopBackOff {
		return false
	}
	if groups := settings.ShutdownGracePeriodByPodPriority; len(groups) > 0 && !sets.New(groups...).Equal(sets.New(c.ShutdownGracePeriodByPodPriority...)) {
		return false
	}
	if settings.CPUManagerPolicy != "" && c.CPUManagerPolicy != settings.CPUManagerPolicy {
		return false
	}
	period, unset := time.ParseDuration(settings.ShutdownGracePeriod)
	return unset != nil || period == c.ShutdownGracePeriod.Duration
}

func (n *Node) config(ctx context.Context) (kubeletConfig, error) {
	return configz[kubeletConfig](ctx, n)
}

func configz[T kubeletConfig | map[string]json.RawMessage](ctx context.Context, n *Node) (T, error) {
	var answer struct{ KubeletConfig T }
	page, err := n.page(ctx, "/configz")
	if err == nil {
		err = json.Unmarshal(page, &answer)
	}
	return answer.KubeletConfig, err
}
