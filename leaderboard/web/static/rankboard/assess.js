// Keys for the assessor's screen, which also works without this script.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.matches("a, button")) return;
  const buttons = [...document.querySelectorAll("#assess [data-key]")];
  buttons.find((button) => button.dataset.key.toLowerCase() === event.key.toLowerCase())?.click();
});

// The second click of a double click would grade the next document unseen.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("#assess button")) event.preventDefault();
});

function sayUnsaved() {
  Object.assign(document.getElementById("unsaved"), { hidden: false, textContent: "That was not saved. Check the connection, or load the page again." });
}

document.addEventListener("htmx:sendError", sayUnsaved);
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status === 200 && detail.xhr.responseText.includes('id="assess"')) return;
  detail.shouldSwap = false;
  sayUnsaved();
});
