"use strict";
// The button that copies the reply. Without JavaScript it stays hidden.

const button = document.getElementById("copy");
if (button) {
  const reply = document.getElementById("markdown"), status = document.getElementById("copied");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(reply.textContent);
      status.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(reply);
      status.textContent = "Selected: press Ctrl+C or ⌘C";
    }
  });
}
