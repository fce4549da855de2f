"use strict";
// The buttons that copy a command, a script or a reply. Without JavaScript, CSS hides them.

document.documentElement.classList.add("scripted");
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button.copy");
  if (!button) return;
  const text = button.parentNode.querySelector("pre"), label = button.firstChild;
  try {
    await navigator.clipboard.writeText(text.textContent);
    label.data = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(text);
    label.data = "Press Ctrl+C or ⌘C";
  }
  setTimeout(() => { label.data = "Copy"; }, 4000);
});
