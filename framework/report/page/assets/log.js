const LOG_PAGE = 200;

// Log lists a subject's events, a page at a time, with status changes as diffs.
class Log {
  constructor(root, breaks, choose) {
    Object.assign(this, { root, breaks, choose });
    this.body = root.querySelector("tbody");
  }

  show(events, current) {
    const index = Math.max(0, events.indexOf(current));
    const first = index - (index % LOG_PAGE);
    if (events !== this.events || first !== this.first) {
      Object.assign(this, { events, first });
      this.rows = events.slice(first, first + LOG_PAGE).map((event) => this.row(event));
      const after = events.length - first - this.rows.length;
      this.body.replaceChildren(
        ...(first > 0 ? [this.turn(`${first} earlier`, events[first - 1])] : []),
        ...this.rows,
        ...(after > 0 ? [this.turn(`${after} later`, events[first + LOG_PAGE])] : []),
      );
    }
    this.body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = this.rows[index - first];
    if (!row) return;
    row.setAttribute("aria-current", "true");
    // Not scrollIntoView, which would move the page too.
    const { scrollTop, clientHeight, firstElementChild: table } = this.root;
    if (row.offsetTop < scrollTop + table.tHead.offsetHeight || row.offsetTop + row.offsetHeight > scrollTop + clientHeight) {
      this.root.scrollTop = row.offsetTop - Math.max(table.tHead.offsetHeight, (clientHeight - row.offsetHeight) / 2);
    }
  }

  spoken() {
    return [...(this.body.querySelector("[aria-current]")?.cells ?? [])].map((cell) => cell.textContent).join(", ");
  }

  row(event) {
    const what = el("td", "", ...(event.text ? [el("span", "lead", event.text), " "] : []));
    for (const change of event.changes ?? []) what.append(this.change(change), " ");
    const messages = this.breaks.get(event.line) ?? [];
    for (const message of messages) what.append(el("p", "why", el("b", "break", "✕"), message));
    const cells = [seconds(event.at), String(event.line), event.source].map((text) => el("td", "", text));
    const row = el("tr", `from-${event.source}`, ...cells, what);
    row.classList.toggle("breaking", messages.length > 0);
    row.addEventListener("click", () => this.choose(event));
    return row;
  }

  change([name, before, now]) {
    const node = el("span", "change", `${name}: `);
    if (before) node.append(el("del", "", before), " → ");
    node.append(now ? el("ins", "", now) : el("i", "", "gone"));
    return node;
  }

  turn(label, event) {
    const button = el("button", "", label);
    button.addEventListener("click", () => {
      this.choose(event);
      this.root.focus({ preventScroll: true });
    });
    const cell = el("td", "", button);
    cell.colSpan = 4;
    return el("tr", "", cell);
  }
}

