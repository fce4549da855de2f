"use strict";
// The comparison of two cells.

let sharedLines;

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
