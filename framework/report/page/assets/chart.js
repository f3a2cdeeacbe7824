const ROW_HEIGHT = 20; // As --row in timeline.css.
const SPARE_ROWS = 10;
const NARROWEST_VIEW = 50; // Milliseconds.
const STEPS_ACROSS = 1000; // Things closer than one step are drawn as one.

// Chart draws a timeline's lanes: only the rows, and the stretch of time, that are in view.
class Chart {
  constructor(root, data, breaks, choose) {
    Object.assign(this, { root, data, breaks, choose });
    this.ruler = root.querySelector(".ruler");
    this.lanes = root.querySelector(".lanes");
    this.end = Math.max(data.end, NARROWEST_VIEW);
    this.frame();
    this.rows = [];
    root.addEventListener("scroll", () => this.drawRows());
    root.addEventListener("click", (event) => this.click(event));
  }

  // frame leaves out the time that a spec spent setting up its nodes.
  frame() {
    const firsts = [this.data.shared, ...(this.data.pods ?? []).map((pod) => pod.events)].map((events) => events?.[0]?.at ?? Infinity);
    const first = firsts.reduce((a, b) => Math.min(a, b));
    this.width = first < this.end ? clamp((this.end - first) * 1.02, NARROWEST_VIEW, this.end) : this.end;
    this.from = this.end - this.width;
  }

  fit() {
    this.frame();
    this.drawRuler();
    this.drawRows();
  }

  list(subjects) {
    this.rows = subjects.flatMap((subject) => subject.lanes.map((lane, index) => ({ subject, lane, index })));
    this.lanes.style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  // show brings a subject and one of its events into view.
  show(subject, event) {
    Object.assign(this, { subject, event });
    if (event && !this.inView(event.at)) this.centre(event.at);
    this.drawRuler();
    const first = this.rows.findIndex((row) => row.subject === subject);
    if (first >= 0) {
      const room = this.root.clientHeight - this.ruler.offsetHeight;
      const top = first * ROW_HEIGHT;
      const bottom = top + subject.lanes.length * ROW_HEIGHT;
      this.root.scrollTop = Math.min(top, Math.max(this.root.scrollTop, bottom - room));
    }
    this.drawRows();
  }

  zoom(factor) {
    const middle = this.event?.at ?? this.from + this.width / 2;
    this.width = clamp(this.width * factor, NARROWEST_VIEW, this.end);
    this.centre(middle);
    this.drawRuler();
    this.drawRows();
  }

  centre(at) {
    this.from = clamp(at - this.width / 2, 0, this.end - this.width);
  }

  inView(from, to = from) {
    return to >= this.from && from <= this.from + this.width;
  }

  fraction(at) {
    return clamp((at - this.from) / this.width, 0, 1);
  }

  place(node, from, to) {
    node.style.left = `${this.fraction(from) * 100}%`;
    if (to !== undefined) node.style.width = `${(this.fraction(to) - this.fraction(from)) * 100}%`;
    return node;
  }

  // visible keeps the items that are in view, and the last of those that begin at one spot.
  visible(items, from, to = from) {
    const bySpot = new Map();
    for (const item of items ?? []) {
      if (this.inView(from(item), to(item))) bySpot.set(Math.round(this.fraction(from(item)) * STEPS_ACROSS), item);
    }
    return [...bySpot.values()];
  }

  faults() {
    return this.visible(this.data.faults, (fault) => fault.from, (fault) => fault.to);
  }

  drawRuler() {
    const times = el("div", "track");
    const shortest = this.width / clamp(this.root.clientWidth / 100, 2, 12);
    const power = 10 ** Math.floor(Math.log10(shortest));
    const step = power * ([1, 2, 5].find((n) => power * n >= shortest) ?? 10);
    const digits = clamp(3 - Math.floor(Math.log10(step)), 0, 3);
    for (let at = Math.ceil(this.from / step) * step; this.fraction(at) < 0.96; at += step) {
      times.append(this.place(el("span", "time", seconds(at, digits)), at));
    }
    const rows = [el("div", "row", el("div", "name quiet", "Time"), times)];
    const marks = this.data.shared?.filter((event) => event.source === "mark");
    if (this.data.faults) rows.push(this.flags("Faults", this.faults().map((fault) => [fault.from, fault.label])));
    if (marks?.length) rows.push(this.flags("Marks", this.visible(marks, (mark) => mark.at).map((mark) => [mark.at, mark.text])));
    this.ruler.replaceChildren(...rows);
  }

  // flags makes a row of labels, each of which may run up to the next.
  flags(name, labels) {
    const track = el("div", "track");
    labels.forEach(([at, label], i) => {
      const flag = el("span", `flag ${name.toLowerCase()}`, label);
      flag.title = label;
      track.append(this.place(flag, at, labels[i + 1]?.[0] ?? Infinity));
    });
    return el("div", "row", el("div", "name quiet", name), track);
  }

  drawRows() {
    const first = Math.max(0, Math.floor(this.root.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const count = Math.ceil(this.root.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const rows = this.rows.slice(first, first + count).map((row, i) => {
      const node = this.row(row);
      node.style.top = `${(first + i) * ROW_HEIGHT}px`;
      node.dataset.row = first + i;
      return node;
    });
    const overlay = el("div", "overlay", ...this.faults().map((fault) => this.place(el("i", "band"), fault.from, fault.to)));
    if (this.event && this.inView(this.event.at)) overlay.append(this.place(el("i", "cursor"), this.event.at));
    this.lanes.replaceChildren(...rows, overlay);
  }

  row({ subject, lane, index }) {
    const track = el("div", "track");
    for (const span of this.visible(lane.spans, (s) => s.from, (s) => s.to)) {
      const wide = this.fraction(span.to) - this.fraction(span.from) > 0.035;
      const node = el("span", `span ${span.look}`, wide ? span.label : "");
      node.title = `${span.label}: ${seconds(span.from)} to ${seconds(span.to)}`;
      track.append(this.place(node, span.from, span.to));
    }
    const onLane = (event) => (event.lane ?? 0) === index;
    // Only the events that no span begins or ends with need a tick.
    const edges = new Set(lane.spans?.flatMap((span) => [span.from, span.to]));
    const ticks = subject.events.filter((event) => onLane(event) && event.source !== "event" && !edges.has(event.at));
    for (const event of this.visible(ticks, (e) => e.at)) {
      track.append(this.place(el("i", "tick"), event.at));
    }
    for (const event of this.visible(subject.broken.filter(onLane), (e) => e.at)) {
      const mark = el("b", "break", "✕");
      mark.title = this.breaks.get(event.line).join("\n");
      mark.dataset.line = event.line;
      track.append(this.place(mark, event.at));
    }
    const node = el("div", index === 0 ? "row first" : "row", this.name(subject, lane, index), track);
    node.classList.toggle("chosen", subject === this.subject);
    return node;
  }

  name(subject, lane, index) {
    let title = "";
    if (index === 0) title = subject.name;
    else if (lane.witness === "API") title = lane.role ? `${lane.container} (${lane.role})` : lane.container;
    const label = el("span", "title", title);
    label.title = title;
    return el("div", "name", label, el("span", "quiet", lane.witness ?? ""));
  }

  click({ target, clientX }) {
    const node = target.closest("[data-row]");
    if (!node) return;
    const box = node.querySelector(".track").getBoundingClientRect();
    const at = clientX < box.left ? undefined : this.from + ((clientX - box.left) / box.width) * this.width;
    this.choose(this.rows[node.dataset.row].subject, at, Number(target.dataset.line));
  }
}

