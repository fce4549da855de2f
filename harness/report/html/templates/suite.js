"use strict";
// The filter of a project's tests. It lives in the fragment: #?test=WORDS&state=STATE,STATE

// More rows than this take a moment to draw, so the rest wait for a click.
const FIRST_MATCHES = 150;
const searchIndexes = new Map();
let appliedTestFilter = "|";

// Each row of a suite, with the text and the states that it is found by.
function searchIndex(suite) {
  if (!searchIndexes.has(suite)) {
    searchIndexes.set(suite, all(".kind tbody", suite).flatMap((body) => {
      const reason = body.querySelector(".reason")?.textContent ?? "";
      return all("tr[data-states]", body).map((row) => {
        const id = row.firstChild.textContent;
        return { row, id, text: `${id} ${reason}`.toLowerCase(), states: row.dataset.states.split(" ") };
      });
    }));
  }
  return searchIndexes.get(suite);
}

function showMatches(suite, matches, limit) {
  for (const node of all(".match", suite)) node.classList.remove("match");
  for (const { row } of matches.slice(0, limit)) {
    for (const node of [row, row.parentNode, row.closest(".kind")]) node.classList.add("match");
  }
  // A test that fails for several reasons has a row under each.
  const count = new Set(matches.map(({ id }) => id)).size;
  const status = [count === 1 ? "1 test matches." : `${count.toLocaleString("en")} tests match.`];
  if (matches.length > limit) {
    const onclick = () => {
      showMatches(suite, matches, Infinity);
      suite.querySelector("input").focus();
    };
    status.push(` The first ${limit} rows are shown. `, element("button", { type: "button", onclick }, "Show all"));
  }
  suite.querySelector(".matches").replaceChildren(...(suite.matches(".filtering") ? status : []));
  for (const folded of all("details.kind", suite)) folded.open = folded.matches(".match");
}

function filterTests({ test, state }) {
  if (appliedTestFilter === `${test}|${state}`) return;
  appliedTestFilter = `${test}|${state}`;
  const words = test.toLowerCase().split(/\s+/).filter(Boolean);
  const filtering = words.length > 0 || state.length > 0;
  const fits = ({ text, states }) => words.every((word) => text.includes(word))
    && (!state.length || states.some((one) => state.includes(one)));
  for (const suite of all(".suite")) {
    const input = suite.querySelector("input");
    if (input.value !== test) input.value = test;
    for (const button of all(".test-filters > button", suite)) {
      button.setAttribute("aria-pressed", state.includes(button.value));
    }
    suite.classList.toggle("filtering", filtering);
    showMatches(suite, filtering ? searchIndex(suite).filter(fits) : [], FIRST_MATCHES);
  }
}

document.addEventListener("input", ({ target }) => {
  // Each letter replaces the address, so that Back does not undo them one by one.
  history.replaceState(null, "", fragment({ ...readView(), place: "", test: target.value }));
  render(false);
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest(".test-filters > button");
  if (button) go({ state: toggled(readView().state, button.value) });
  target.closest("tr[data-states] > td")?.parentNode.querySelector("a")?.click();
});
for (const control of document.querySelectorAll(".test-filters > :disabled")) control.disabled = false;
