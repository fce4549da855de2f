"use strict";
// The view lives in the fragment: #PLACE?show=VERDICT,VERDICT&against=CELL, and the keys of suite.js.
// If `against` is set and PLACE is not a cell, the reader has yet to choose the second cell.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isCell = (node) => Boolean(node?.classList.contains("cell"));
const nameOf = (cell) => cell.querySelector("h2 code").textContent;
const toggled = (list, item) => (list.includes(item) ? list.filter((one) => one !== item) : [...list, item]);
let appliedFilter = "";

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function readView() {
  const [place, query] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(query);
  const text = (key) => parameters.get(key) ?? "";
  const pressed = (key, buttons) => text(key).split(",").filter((v) => all(buttons).some((b) => b.value === v));
  const show = pressed("show", ".filters button"), state = pressed("state", ".test-filters > button");
  return { place, show, against: text("against"), test: text("test"), state };
}

function fragment({ place, show, against, test, state }) {
  const parts = [];
  if (show.length) parts.push(`show=${show}`);
  if (against) parts.push(`against=${encodeURIComponent(against)}`);
  if (test) parts.push(`test=${encodeURIComponent(test)}`);
  if (state.length) parts.push(`state=${state}`);
  return `#${place}${parts.length ? "?" : ""}${parts.join("&")}`;
}

function go(change) {
  history.pushState(null, "", fragment({ ...readView(), ...change }));
  render(Boolean(change.place));
}

function filter(show) {
  if (appliedFilter === String(show)) return;
  appliedFilter = String(show);
  for (const button of all(".filters button")) {
    button.setAttribute("aria-pressed", show.includes(button.value));
  }
  for (const cell of all("td[data-verdict]")) {
    cell.classList.toggle("filtered", show.length > 0 && !show.includes(cell.dataset.verdict));
  }
  for (const part of all(".grid tbody, .grid tbody tr:not(.lane), .repro .frame")) {
    part.hidden = show.length > 0 && !part.querySelector("td[data-verdict]:not(.filtered)");
  }
}

function render(scroll) {
  const view = readView();
  const target = byId(view.place), first = byId(view.against);
  filter(view.show);
  filterTests(view);
  let panel = target?.matches(".panel[id*='/']") ? target : null;
  if (isCell(panel) && isCell(first) && panel !== first) panel = compare(first, panel);
  if (isCell(panel) && !panel.querySelector(".pick")) {
    panel.querySelector(".close").before(element("a", { href: "#", className: "pick" }, "Compare with…"));
  }
  // Its Cancel link is about to go.
  if (byId("status").contains(document.activeElement)) lastLink?.focus();
  byId("status").replaceChildren(...(isCell(first) && !panel
    ? [`Choose a cell to compare with ${nameOf(first)}. `, element("a", { href: "#", className: "close" }, "Cancel")]
    : []));
  showPanel(panel);
  if (target && scroll && !panel) {
    target.scrollIntoView();
    target.focus({ preventScroll: true });
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest(".filters button");
  const link = event.target.closest("a[href^='#']");
  if (button) {
    go({ show: toggled(readView().show, button.value) });
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const place = link.getAttribute("href").slice(1);
    if (link.matches(".pick")) go({ place: "", against: openPanel.id });
    else if (link.matches(".close")) go({ place: "", against: "" });
    else if (link.matches(".alone")) go({ place, against: "" });
    else {
      if (!link.closest(".panel")) lastLink = link;
      go({ place });
    }
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && (openPanel || readView().against)) go({ place: "", against: "" });
});
addEventListener("hashchange", () => render(true));

for (const button of all(".filters button")) button.disabled = false;
render(true);
