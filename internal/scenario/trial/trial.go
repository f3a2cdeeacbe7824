// Package trial runs a scenario as a spec.
package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/podproof/podproof/framework"
	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
	"github.com/podproof/podproof/internal/base/mask"
	"github.com/podproof/podproof/internal/harness/testbed"
	"github.com/podproof/podproof/internal/scenario"
	"github.com/podproof/podproof/reference/lifecycle"
)

// Listing returns the spec that a scenario is, with no more reach and hazards than it needs.
func Listing(name string, s scenario.Scenario) testbed.Listing {
	entry, _ := guarantee.Find(guarantee.Tried)
	spec := guarantee.Spec{Name: name, Judge: judgeScenario}
	entry.Reach = guarantee.OwnPods
	need := func(needed bool, reach guarantee.Reach, hazards ...guarantee.Hazard) {
		if needed {
			entry.Reach, spec.Hazards = max(entry.Reach, reach), append(spec.Hazards, hazards...)
		}
	}
	need(s.NeedsProxy(), guarantee.KubeletConfig, guarantee.KubeletSettings)
	for _, f := range s.Faults() {
		need(true, guarantee.WholeNode)
		need(f.Consent.Word != "", guarantee.WholeNode, guarantee.Hazard(f.Consent.Word))
		need(f.Script == fault.KubeletSettings.Script, guarantee.KubeletConfig)
		need(f.Effect == lifecycle.ShutsDown, guarantee.KubeletConfig, guarantee.KubeletSettings)
	}
	for _, step := range s.Steps {
		need(step.Label != nil || step.Taint != nil || step.StaticPod != nil, guarantee.WholeNode)
		need(step.Pressure != "", guarantee.KubeletConfig, guarantee.KubeletSettings, guarantee.Eviction)
		need(step.Pressure == scenario.Disk, guarantee.KubeletConfig, guarantee.DataLoss)
		need(step.Taint != nil && step.Taint.Effect == v1.TaintEffectNoExecute, guarantee.WholeNode, guarantee.Eviction)
	}
	for _, o := range s.AllObjects() {
		if pod, _ := o.PodSpec(); pod != nil {
			// The scheduler preempts for any class, and the kubelet for the critical ones.
			class := classOf(s, pod)
			need(strings.HasPrefix(class, "system-") || class != "" && !isBound(o), guarantee.WholeNode, guarantee.Eviction)
		}
	}
	slices.Sort(spec.Hazards)
	spec.Hazards = slices.Compact(spec.Hazards)
	return testbed.Listing{Guarantee: entry, Spec: spec, Workers: 1}
}

// Register adds a trial to the Ginkgo suite.
func Register(described testbed.Trial, secrets mask.Values) error {
	var s scenario.Scenario
	if err := json.Unmarshal(described.Scenario, &s); err != nil {
		return err
	}
	l := Listing(described.Name, s)
	framework.Guarantee(l.Guarantee.Guarantee, framework.Spec{
		Name: l.Spec.Name, Workers: l.Workers, Hazards: l.Spec.Hazards, Judge: l.Spec.Judge,
		Cause: func(ctx context.Context, r *framework.Run) {
			(&trial{Run: r, Trial: described, scenario: s.Into(r.Namespace), secrets: secrets, clusterIPs: map[string]string{}, scaled: map[string]int{}}).run(ctx)
		},
	})
	return nil
}

type trial struct {
	*framework.Run
	testbed.Trial
	scenario scenario.Scenario
	secrets  mask.Values
	// scaled has the replicas that steps have given to workloads, by kind and name.
	scaled map[string]int
	// flushed is set while nothing has been done since the kubelet last caught up.
	flushed bool
	// kubeletDown is set between a step that stops it and one that starts it.
	kubeletDown bool
	// cutOff is set between the steps that begin and end a partition.
	cutOff bool
	point  *crashPoint
	// overdue is set if the last look found the kubelet overdue.
	overdue bool
	// added numbers the pods that podproof adds.
	added int
	// pressed is set between the steps that begin and end a pressure.
	pressed bool
	// assertions numbers them, and missed is set once one has failed. No step is taken after that.
	assertions int
	missed     bool

	// leftOut names the objects that were not made, and defined the kinds that were.
	leftOut, defined []string
	static           []string
	clusterIPs       map[string]string
	// awaitsApplication is set if there is a workload or a Service to wait for.
	awaitsApplication bool
	caller            *caller
	logs              *framework.ContainerLogs
}

func (t *trial) run(ctx context.Context) {
	t.prepareNode(ctx)
	t.planApplication(ctx)
	steps := t.scenario.Steps
	if len(steps) > 0 && steps[0].CrashPoint != nil {
		t.take(ctx, steps[:1])
		steps = steps[1:]
	}
	t.createAll(ctx)
	t.startCaller(ctx)
	if t.take(ctx, steps); t.missed {
		t.letGo()
		return
	}
	t.finishCrashPoint(ctx)
	t.settle(ctx)
	t.awaitEnds(ctx)
	t.awaitApplication(ctx)
	t.Mark(ctx, application.SettledMark)
	t.AwaitDue(ctx, func(p lifecycle.Pending) bool {
		// A pod that crashes over and over always has a back-off to wait out.
		if p.Rule == lifecycle.RestartPolicy && p.Symptom == lifecycle.NotRestarted {
			return time.Until(p.Since) < longestBackOff
		}
		return time.Until(p.Since) < longestWait
	})
}

func (t *trial) prepareNode(ctx context.Context) {
	n, settings := t.Node(), node.KubeletSettings{}
	for f, feature := range map[fault.Fault]history.Feature{
		fault.UnsyncedPowerCut: history.ScratchDisks, fault.Partition: history.Partition, fault.KubeletSwap: history.SecondKubelet,
		fault.MemoryPressure: history.SpareMemory, fault.DiskPressure: history.ScratchDisks, fault.PIDPressure: history.Disposable,
	} {
		if slices.Contains(t.scenario.Faults(), f) && !n.Offers(ctx, feature) {
			var why string
			t.View(func(h *history.History) { why = h.Lacks(feature) })
			framework.Must(fmt.Errorf("the fault %s cannot be injected: %s", f.Name, why))
		}
	}
	if slices.Contains(t.scenario.Faults(), fault.PIDPressure) {
		if why := framework.UnlessSparePIDs(ctx, n); why != "" {
			framework.Must(fmt.Errorf("the fault %s cannot be injected: %s", fault.PIDPressure.Name, why))
		}
	}
	if slices.Contains(t.scenario.Faults(), fault.UnsyncedPowerCut) || slices.Contains(t.scenario.Faults(), fault.DiskPressure) {
		n.AddScratchDisks(ctx)
	}
	if t.scenario.HasEffect(lifecycle.ShutsDown) {
		// logind allows 5 s as it is; for more, the kubelet would rewrite its configuration.
		settings.ShutdownGracePeriod = "5s"
	}
	if t.scenario.NeedsProxy() {
		n.AddRuntimeProxy(ctx, settings)
	} else if settings.ShutdownGracePeriod != "" {
		n.Configure(ctx, settings)
	}
}

// endsAs names the mark whose facts are the scenario's EndsAs.
const endsAs = "ends-as"

func (t *trial) awaitEnds(ctx context.Context) {
	var all []until.Condition
	for _, pod := range slices.Sorted(maps.Keys(t.scenario.EndsAs)) {
		want := t.scenario.EndsAs[pod]
		all = append(all, until.Pods(want, func(s history.State) bool { return s.Outcome() == want }, pod))
	}
	if len(all) > 0 {
		t.Await(ctx, all...)
		t.Note(ctx, endsAs, t.scenario.EndsAs)
	}
}

// What falls due later than this after the last step is not waited for, and so not judged.
const (
	longestWait    = 65 * time.Second
	longestBackOff = 12 * time.Second
)

// ownPod describes a new pod of podproof's own.
func (t *trial) ownPod(purpose string) *workload.Pod {
	t.added++
	return workload.New(fmt.Sprintf("%s%s-%d", scenario.OwnPrefix, purpose, t.added)).On(t.Node().Name).Once().
		With(func(p *v1.Pod) { p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} })
}
