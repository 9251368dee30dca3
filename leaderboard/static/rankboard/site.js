// Small comforts on every page, none of which it needs.
"use strict";

function showOwnTimeZone() {
  const parts = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
  for (const element of document.querySelectorAll("time:not([title])")) {
    const moment = new Date(element.dateTime);
    element.title = element.textContent;
    element.textContent = moment.toLocaleString("en-GB", moment.getSeconds() ? { ...parts, second: "2-digit" } : parts);
  }
}

showOwnTimeZone();
document.addEventListener("htmx:afterSwap", showOwnTimeZone);

for (const select of document.querySelectorAll("[data-own-zone]")) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if ([...select.options].some((option) => option.value === zone)) select.value = zone;
}

// A header can stick to the window only outside a scrolling box, so a table that fits does without one.
function fitTables() {
  for (const box of document.querySelectorAll(".scroll")) {
    box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
  }
}

fitTables();
addEventListener("resize", fitTables);
document.addEventListener("toggle", fitTables, true);
document.addEventListener("htmx:afterSettle", fitTables);
