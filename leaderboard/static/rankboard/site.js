// A header can stick to the window only outside a scrolling box, so a table that fits does without one.
"use strict";

function fitTables() {
  for (const box of document.querySelectorAll(".scroll")) {
    box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
  }
}

fitTables();
addEventListener("resize", fitTables);
document.addEventListener("toggle", fitTables, true);
document.addEventListener("htmx:afterSettle", fitTables);
