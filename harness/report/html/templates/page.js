"use strict";
// The view lives in the fragment: #PLACE?show=VERDICT,VERDICT&against=CELL, and the keys of suite.js.
// If `against` is set and PLACE is not a cell, the reader has yet to choose the second cell.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isCell = (node) => Boolean(node?.classList.contains("cell"));
const nameOf = (cell) => cell.querySelector("h2 code").textContent;
const toggled = (list, item) => (list.includes(item) ? list.filter((one) => one !== item) : [...list, item]);
let sharedLines, openPanel, lastLink, appliedFilter = "";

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

// A diff of two lists of lines, as [kind, text] pairs. It keeps their longest common subsequence.
function diff(before, after) {
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      common[i][j] = before[i] === after[j]
        ? common[i + 1][j + 1] + 1
        : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < before.length || j < after.length;) {
    if (before[i] === after[j]) {
      lines.push(["same", `  ${before[i++]}`]);
      j++;
    } else if (j === after.length || (i < before.length && common[i + 1][j] >= common[i][j + 1])) {
      lines.push(["removed", `− ${before[i++]}`]);
    } else {
      lines.push(["added", `+ ${after[j++]}`]);
    }
  }
  return lines;
}

function stderrOf(cell) {
  sharedLines ??= JSON.parse(byId("shared").textContent).lines;
  return cell.dataset.stderr.split(" ").filter(Boolean).map((index) => sharedLines[index]);
}

function packagesOf(cell) {
  const pins = byId(`packages/${cell.dataset.packages}`).querySelector("pre").textContent;
  const python = ["Python", cell.querySelector(".python").textContent];
  return new Map([python, ...pins.split("\n").filter(Boolean).map((pin) => pin.split("=="))]);
}

function metricsOf(cell) {
  return new Map(all(".metrics dt", cell).map((dt) => [dt.textContent, dt.nextSibling.textContent]));
}

function table(className, rows) {
  if (!rows.length) return element("p", { className: "quiet" }, "None.");
  const row = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  return element("table", { className },
    element("thead", {}, row("th", ["Name", "− First", "+ Second"])),
    element("tbody", {}, ...rows.map((texts) => row("td", texts))));
}

function sideBySide(first, second) {
  const names = [...new Set([...first.keys(), ...second.keys()])];
  return names.map((name) => [name, first.get(name) ?? "absent", second.get(name) ?? "absent"]);
}

function compare(first, second) {
  const title = (sign, cell) => element("p", {}, sign, cell.querySelector(".mark").cloneNode(true),
    " ", element("a", { href: `#${cell.id}`, className: "alone" }, nameOf(cell)));
  const lines = diff(stderrOf(first), stderrOf(second));
  const differs = lines.some(([kind]) => kind !== "same");
  const packages = sideBySide(packagesOf(first), packagesOf(second)).filter(([, a, b]) => a !== b);
  const panel = byId("comparison");
  panel.replaceChildren(
    element("header", {}, element("h2", {}, "Comparison"), second.querySelector(".close").cloneNode(true)),
    title("− ", first),
    title("+ ", second),
    element("h3", {}, "stderr, without times, addresses and paths"),
    differs
      ? element("div", { className: "log" }, ...lines.map(([className, text]) => element("pre", { className }, text)))
      : element("p", { className: "quiet" }, "No difference in the lines that this page holds."),
    element("h3", {}, "Packages that differ"),
    table("packages", packages),
    element("h3", {}, "Metrics"),
    table("measures", sideBySide(metricsOf(first), metricsOf(second))),
  );
  return panel;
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
  byId("status").replaceChildren(...(isCell(first) && !panel
    ? [`Choose a cell to compare with ${nameOf(first)}. `, element("a", { href: "#", className: "close" }, "Cancel")]
    : []));
  const closed = openPanel && !panel;
  openPanel?.classList.remove("open");
  panel?.classList.add("open");
  openPanel = panel;
  if (panel) panel.focus();
  else if (target && scroll) target.scrollIntoView();
  else if (closed) lastLink?.focus();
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

document.documentElement.classList.add("scripted");
for (const button of all(".filters button")) button.disabled = false;
render(true);
