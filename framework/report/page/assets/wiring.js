// This file sorts last, so every class is there when it runs.
const filters = new Filters(document.querySelector("body > form"));

// followAnchor opens #<guarantee ID> or #<guarantee ID>/<spec> on its worst spec's timeline.
function followAnchor() {
  const names = [location.hash.slice(1)];
  try {
    names.push(decodeURIComponent(names[0]));
  } catch {
    // It was not percent-encoded, then.
  }
  const target = [...document.querySelectorAll(".entry, .spec")].find((node) => names.includes(node.id));
  if (!target) return;
  const entry = target.closest(".entry");
  if (entry.hidden) filters.clear();
  entry.open = true;
  const timeline = target.querySelector(".timeline");
  if (timeline) Timeline.of(timeline);
  target.scrollIntoView();
}

// The toggle event does not bubble, but it can be caught on its way down.
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".timeline[open]")) Timeline.of(target);
}, true);

document.addEventListener("click", ({ target }) => {
  const root = target.matches(".show") && target.closest(".spec").querySelector(".timeline");
  if (!root) return;
  const timeline = Timeline.of(root);
  timeline.goTo(Number(target.closest(".finding").dataset.line));
  root.scrollIntoView({ block: "nearest" });
  timeline.chart.root.focus({ preventScroll: true });
});

window.addEventListener("hashchange", followAnchor);
followAnchor();
