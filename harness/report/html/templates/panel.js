"use strict";
// The open panel. It keeps the focus, and gives it back to the link that opened it.

let openPanel, lastLink;

function showPanel(panel) {
  const closed = panel ? null : openPanel;
  openPanel?.classList.remove("open");
  panel?.classList.add("open");
  panel?.setAttribute("aria-modal", "true");
  openPanel = panel;
  panel?.focus();
  if (!closed) return;
  // A panel that the address opened has no link of its own, so one that leads to it stands in.
  const links = [lastLink, ...all(`a[href="#${CSS.escape(closed.id)}"]`)];
  links.find((link) => link?.checkVisibility())?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "Tab" || !openPanel) return;
  const stops = all("a[href], button, summary", openPanel).filter((one) => one.checkVisibility());
  const here = document.activeElement, [first, last] = [stops[0], stops.at(-1)];
  const leaves = event.shiftKey ? here === first || here === openPanel : here === last;
  if (leaves || !openPanel.contains(here)) {
    event.preventDefault();
    (event.shiftKey ? last : first).focus();
  }
});
