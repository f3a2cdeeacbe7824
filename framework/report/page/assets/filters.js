// Filters hides the guarantees that do not match the form.
class Filters {
  constructor(form) {
    this.form = form;
    this.entries = [...document.querySelectorAll(".entry")];
    this.texts = this.entries.map((entry) => entry.textContent.toLowerCase());
    form.hidden = false;
    form.addEventListener("input", () => this.apply());
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("reset", (event) => {
      event.preventDefault();
      this.clear();
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
      event.preventDefault();
      form.elements.text.focus();
    });
    // A browser restores the form after a reload, and tells no one.
    window.addEventListener("pageshow", () => this.apply());
    this.apply();
  }

  clear() {
    for (const name of ["result", "area", "text"]) this.form.elements[name].value = "";
    this.apply();
  }

  apply() {
    const { result, area, text } = this.form.elements;
    const words = text.value.toLowerCase().split(/\s+/);
    let shown = 0;
    this.entries.forEach((entry, i) => {
      const matches =
        (!result.value || entry.dataset.result === result.value) &&
        (!area.value || entry.dataset.area === area.value) &&
        words.every((word) => this.texts[i].includes(word));
      entry.hidden = !matches;
      if (matches) shown++;
    });
    for (const section of document.querySelectorAll("main > section")) {
      section.hidden = !section.querySelector(".entry:not([hidden])");
    }
    this.form.querySelector("[role=status]").textContent = `${shown} of ${this.entries.length}`;
    document.querySelector(".no-match").hidden = shown > 0 || this.entries.length === 0;
  }
}

