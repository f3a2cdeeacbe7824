const PODS_PER_PAGE = 10;

// Timeline keeps one spec's chart and log on the same pod and event.
class Timeline {
  static #drawn = new WeakMap();

  // of opens a details.timeline, and draws it the first time.
  static of(root) {
    root.open = true;
    if (!Timeline.#drawn.has(root)) Timeline.#drawn.set(root, new Timeline(root));
    return Timeline.#drawn.get(root);
  }

  constructor(root) {
    root.append(document.querySelector("body > template").content.cloneNode(true));
    this.root = root;
    this.data = JSON.parse(document.querySelector(`body > script[id="${root.dataset.source}"]`).textContent);
    this.findBreaks();
    this.chart = new Chart(root.querySelector(".chart"), this.data, this.breaks, (subject, at, line) => {
      if (line) this.goTo(line);
      else this.choose(subject, this.nearest(subject, at ?? this.event?.at ?? 0));
    });
    this.log = new Log(root.querySelector(".log"), this.breaks, (event) => this.choose(this.subject, event));
    this.find = root.querySelector(".find");
    this.listen();
    this.list();
    this.choose(this.listed[0]);
    if (this.lines.length > 0) this.goTo(this.lines[0]);
  }

  // findBreaks takes the findings from the spec around the timeline, since
  // invariants share a history's data with the guarantee that made it.
  findBreaks() {
    this.breaks = new Map();
    for (const finding of this.root.closest(".spec").querySelectorAll(".finding")) {
      const line = Number(finding.dataset.line);
      if (!this.breaks.has(line)) this.breaks.set(line, []);
      this.breaks.get(line).push(finding.querySelector(".message").textContent);
    }
    const { cluster, pods = [], shared = [] } = this.data;
    this.owners = new Map();
    for (const subject of [...pods, cluster]) {
      subject.events ??= [];
      const own = subject === cluster ? subject.events.concat(shared) : subject.events;
      subject.broken = own.filter((event) => this.breaks.has(event.line));
      for (const event of subject.broken) this.owners.set(event.line, subject);
    }
    this.lines = [...this.breaks.keys()].filter((line) => this.owners.has(line));
    this.subjects = [...pods, cluster].sort((a, b) => (b.broken.length > 0) - (a.broken.length > 0));
    this.root.querySelector("[data-key=b]").hidden = this.lines.length === 0;
  }

  listen() {
    const keys = new Map(Object.entries({
      ArrowUp: () => this.stepSubject(-1),
      ArrowDown: () => this.stepSubject(1),
      PageUp: () => this.stepSubject(-PODS_PER_PAGE),
      PageDown: () => this.stepSubject(PODS_PER_PAGE),
      Home: () => this.stepSubject(-Infinity),
      End: () => this.stepSubject(Infinity),
      ArrowLeft: () => this.stepEvent(-1),
      ArrowRight: () => this.stepEvent(1),
      "+": () => this.chart.zoom(1 / 2),
      "=": () => this.chart.zoom(1 / 2),
      "-": () => this.chart.zoom(2),
      0: () => this.chart.fit(),
      b: () => this.goTo(this.lines[(this.lines.indexOf(this.event?.line) + 1) % this.lines.length]),
    }));
    this.chart.root.addEventListener("keydown", (event) => {
      if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys.get(event.key)();
      this.root.querySelector(".spoken").textContent = `${this.subject.name}: ${this.log.spoken()}`;
    });
    for (const button of this.root.querySelectorAll("[data-key]")) {
      button.addEventListener("click", keys.get(button.dataset.key));
    }
    this.find.addEventListener("input", () => {
      this.list();
      if (this.listed.includes(this.subject) || this.listed.length === 0) this.choose(this.subject, this.event);
      else this.choose(this.listed[0], this.listed[0].broken[0]);
    });
  }

  list() {
    const { cluster, pods = [] } = this.data;
    const wanted = this.find.value.trim().toLowerCase();
    this.listed = this.subjects.filter((subject) => !wanted || (subject !== cluster && subject.name.toLowerCase().includes(wanted)));
    const total = `${pods.length} ${pods.length === 1 ? "pod" : "pods"}`;
    const order = this.lines.length > 0 && pods.length > 1 ? ", broken ones first" : "";
    this.root.querySelector(".count").textContent = wanted ? `${this.listed.length} of ${total}` : total + order;
    this.chart.list(this.listed);
  }

  events(subject) {
    subject.log ??= subject.events.concat(this.data.shared ?? []).sort((a, b) => a.line - b.line);
    return subject.log;
  }

  nearest(subject, at) {
    const closer = (best, event) => (!best || Math.abs(event.at - at) < Math.abs(best.at - at) ? event : best);
    return this.events(subject).reduce(closer, undefined);
  }

  choose(subject, event = this.events(subject)[0]) {
    Object.assign(this, { subject, event });
    this.root.querySelector(".subject").replaceChildren(el("b", "", subject.name), " ", el("span", "quiet", subject.about ?? ""));
    this.chart.show(subject, event);
    this.log.show(this.events(subject), event);
  }

  // goTo chooses the event on a line that a finding points at.
  goTo(line) {
    const subject = this.owners.get(line);
    if (!subject) return;
    if (!this.listed.includes(subject)) {
      this.find.value = "";
      this.list();
    }
    this.choose(subject, subject.broken.find((event) => event.line === line));
  }

  stepSubject(by) {
    const subject = this.listed[clamp(this.listed.indexOf(this.subject) + by, 0, this.listed.length - 1)];
    if (subject && subject !== this.subject) this.choose(subject, this.nearest(subject, this.event?.at ?? 0));
  }

  stepEvent(by) {
    const events = this.events(this.subject);
    this.choose(this.subject, events[clamp(events.indexOf(this.event) + by, 0, events.length - 1)]);
  }
}

