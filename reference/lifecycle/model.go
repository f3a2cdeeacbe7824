// Package lifecycle is an executable model of a pod on a node. It takes a
// history, one observation at a time, and says of each rule whether it held, was
// broken, was broken by a known bug, or could not be judged.
//
// A rule says what may happen, and what is due. Something is overdue only once
// a Sentinel, or probes that keep their pace, have shown that the kubelet is not merely
// slow. An excuse needs evidence: that a pod has a probe explains no kill, and that the probe failed does.
//
// The model is pure. It reads no clock, and its memory follows the number of pods.
package lifecycle

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// Sources says what a history records, beyond pods, nodes, events and faults.
type Sources struct {
	// Journaled returns the actions that a container writes to the journal without
	// fail. They include Start unless it keeps none. If it is nil, no container does.
	Journaled func(*v1.Container) []Action
	// DeleteRequests is set if each DeleteRequest is recorded.
	DeleteRequests bool
}

// Model follows the pods of one history.
type Model struct {
	sources Sources
	checks  []check
	nodes   map[string]*node
	byName  map[string]*pod
	// pods are all that have been, and watched those that a barrier may still find something in.
	pods, watched []*pod
	// now is the moment of the observation in hand.
	now Moment
	// barriers are the last two, oldest first.
	barriers [2]Moment
	// swept is the last barrier that looked at every watched pod.
	swept Moment
	ended bool
	// pending is not nil while Pending collects what is due.
	pending *[]Pending
}

// New returns a model that has observed nothing.
func New(sources Sources) *Model {
	m := &Model{sources: sources, nodes: map[string]*node{}, byName: map[string]*pod{}}
	for i := range rules {
		m.checks = append(m.checks, check{Model: m, rule: &rules[i], index: i, outcome: &Outcome{Rule: rules[i].ID}})
	}
	return m
}

// Observe takes the next observation.
func (m *Model) Observe(at Moment, o Observation) {
	m.now = at
	o.applyTo(m)
}

func (v PodVersion) applyTo(m *Model) {
	p := m.pod(v.Meta.Name)
	if p.forgotten {
		return
	}
	spec := p.spec
	if v.Spec != nil {
		spec = newSpec(v.Spec, m.sources)
	}
	if p.spec != nil && p.uid != v.Meta.UID {
		p = m.reuseName(p)
	}
	m.visit(p)
	if spec == nil {
		return
	}
	if spec != p.spec {
		p.applySpec(spec, m.now)
	}
	if p.node.name == "" && p.spec.NodeName != "" {
		m.node(p.spec.NodeName).add(p, m.now)
		m.limitPods(p.node)
	}
	// A static pod's journal, and that of a quick one, may come before the API has shown it.
	at, early := m.now, p.earlyLines
	p.earlyLines = nil
	for _, l := range early {
		m.Observe(l.at, l.Line)
	}
	m.now = at
	p.applyVersion(v, at)
	for _, c := range m.checks {
		if c.rule.status != nil {
			c.rule.status(c, p)
		}
		for _, k := range p.containers {
			if c.rule.container != nil && k.status != nil {
				c.rule.container(c, p, k)
			}
		}
	}
	m.explain(p)
}

func (l Line) applyTo(m *Model) {
	p := m.pod(l.Pod)
	if p.spec == nil {
		p.earlyLines = append(p.earlyLines[max(0, len(p.earlyLines)-maxEarlyLines):], earlyLine{m.now, l})
		return
	}
	for _, c := range m.checks {
		if c.rule.ephemeral != nil && slices.Contains(p.spec.ephemeral, l.Container) {
			c.rule.ephemeral(c, p, l)
		}
	}
	k := p.container(l.Container)
	if k == nil || !k.journals(Start) {
		return
	}
	m.now.Time = p.written(l.Uptime, m.now.Time)
	m.visit(p)
	if r := k.applyLine(p, l, m.now); r != nil {
		for _, c := range m.checks {
			if c.rule.line != nil {
				c.rule.line(c, p, k, r, l)
			}
		}
	}
	m.explain(p)
}

func (e Event) applyTo(m *Model) {
	p := m.pod(e.Pod)
	if p.spec == nil || p.reusesName {
		return
	}
	k := p.applyEvent(e, m.now)
	for _, c := range m.checks {
		if c.rule.killing != nil && k != nil {
			c.rule.killing(c, p, k)
		}
	}
	m.explain(p)
}

func (d DeleteRequest) applyTo(m *Model) {
	pods := m.watched
	if d.Pod != "" {
		pods = []*pod{m.pod(d.Pod)}
	}
	for _, p := range pods {
		p.deleteRequests, p.deleteRequested = p.deleteRequests+1, m.now
	}
}

func (d ManifestDropped) applyTo(m *Model) {
	p := m.pod(d.Pod)
	p.manifestChanged, p.manifestRestored = m.now, false
	if d.Removed {
		p.manifestChanged = Moment{}
	}
	p.giveUp("", m.now)
}

func (r ManifestRestored) applyTo(m *Model) { m.pod(r.Pod).manifestRestored = true }

func (r ContainerRemoved) applyTo(m *Model) { m.pod(r.Pod).lostRecord = true }

func (f CallFailed) applyTo(m *Model) {
	switch k := m.pod(f.Pod).container(f.Container); {
	case k != nil && f.Method == "StopContainer":
		k.stopFailed = m.now
	case k != nil && f.Method == "RemoveContainer":
		k.removalFailed = m.now
	case k != nil && f.Method == "ExecSync":
		k.execFailed = m.now
	}
}

func (s NodeStatus) applyTo(m *Model) {
	n := m.node(s.Name)
	n.applyStatus(&s, m.now)
	for _, p := range n.pods {
		m.explain(p)
	}
}

func (k Kubelet) applyTo(m *Model) { m.node(k.Node).applyKubelet(k) }

func (s SentinelCreated) applyTo(m *Model) { m.node(s.Node).lastSentinel = m.now }

func (s Sentinel) applyTo(m *Model) {
	n := m.node(s.Node)
	n.sentinel, n.sentinelTook = s.Created, m.now.Time.Sub(s.Created.Time)
	if n.caughtUp.before(n.restart.begin) {
		n.caughtUp = m.now
	}
}

func (f Fault) applyTo(m *Model) {
	Barrier{}.applyTo(m)
	m.node(f.Node).applyFault(f, m.now)
}

func (counts ProbeCounts) applyTo(m *Model) {
	n := m.node(counts.Node)
	if m.applyKubeletStart(n, counts); n.restart.since(counts.Asked) {
		return // They may be either kubelet's.
	}
	for _, p := range n.pods {
		for _, k := range p.containers {
			k.applyCounts(p, counts, m.now)
		}
		m.explain(p)
	}
}

func (r Runtime) applyTo(m *Model) {
	m.node(r.Node).applyImages(r)
	for _, p := range m.node(r.Node).pods {
		if p.applySandboxes(r); p.straySince.happened() {
			m.visit(p)
		}
		for _, k := range p.containers {
			found := k.applyRuntime(p, r)
			for _, c := range m.checks {
				if c.rule.runtime != nil {
					c.rule.runtime(c, p, k, found, r.Asked)
				}
			}
		}
		m.explain(p)
	}
}

func (Barrier) applyTo(m *Model) {
	m.barriers = [2]Moment{m.barriers[1], m.now}
	for _, n := range m.nodes {
		n.proven = n.sentinel.Time
	}
	if len(m.watched) > mostPods && m.now.Seq-m.swept.Seq < 8*len(m.watched) && !m.ended {
		return
	}
	m.swept = m.now
	m.watched = slices.DeleteFunc(m.watched, func(p *pod) bool {
		m.conclude(p)
		m.checkDue(p)
		p.watched = len(p.questions) > 0 || !p.atRest()
		return !p.watched
	})
}

func (End) applyTo(m *Model) {
	m.ended = true
	Barrier{}.applyTo(m)
	m.expectNodesReady()
	for _, c := range m.checks {
		for _, p := range m.pods {
			if c.rule.end != nil && p.status != nil {
				c.rule.end(c, p)
			}
			if c.rule.heldUnseen != nil && c.rule.heldUnseen(p) {
				c.held(p)
			}
		}
	}
	for _, p := range m.pods {
		m.countLate(p)
	}
}

// visit looks for what was overdue before the observation in hand, which may be the late thing itself.
func (m *Model) visit(p *pod) {
	if !p.watched {
		p.watched, m.watched = true, append(m.watched, p)
	}
	if m.now.Time.Sub(p.visited) >= time.Second {
		p.visited = m.now.Time
		m.checkDue(p)
	}
}

func (m *Model) checkDue(p *pod) {
	for _, c := range m.checks {
		if c.rule.due != nil && p.status != nil && p.node.name != "" && !p.abandoned {
			c.rule.due(c, p)
		}
	}
}

func (m *Model) pod(name string) *pod {
	if m.byName[name] == nil {
		p := &pod{name: name, node: m.node(""), exercised: make([]int32, len(rules))}
		m.byName[name], m.pods = p, append(m.pods, p)
	}
	return m.byName[name]
}

// podLimit is far more than a kubelet can run at once. It bounds the memory that a history can take.
const podLimit = 5000

// limitPods stops judging the oldest pod of a node that has too many.
func (m *Model) limitPods(n *node) {
	if len(n.pods) <= podLimit {
		return
	}
	p := n.pods[0]
	if n.pods = n.pods[1:]; p.atRest() {
		return
	}
	m.conclude(p)
	for _, c := range m.checks {
		c.notJudged(p, "its node had over 5,000 pods at once")
	}
	*p = pod{name: p.name, node: m.node(""), exercised: p.exercised, watched: p.watched, forgotten: true}
}

// reuseName makes way for a new pod with an old one's name. Journals and events
// go by name, so from now on only the API speaks for either.
func (m *Model) reuseName(old *pod) *pod {
	delete(m.byName, old.name)
	p := m.pod(old.name)
	p.reusesName = true
	old.node.remove(old)
	old.questions, old.status = nil, nil
	return p
}

func (m *Model) node(name string) *node {
	if m.nodes[name] == nil {
		m.nodes[name] = &node{name: name}
	}
	return m.nodes[name]
}
