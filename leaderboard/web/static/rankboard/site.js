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

// The second click of a double click would replace the answer to the first, such as a deletion's, with an error.
let lastSent = { form: null, time: 0 };
document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.target === lastSent.form && event.timeStamp - lastSent.time < 2000) event.preventDefault();
  else lastSent = { form: event.target, time: event.timeStamp };
});

// A list that chooses how a board is looked at needs no button, unless it is used from the keyboard.
let byPointer = false;
document.addEventListener("pointerdown", () => (byPointer = true));
document.addEventListener("keydown", () => (byPointer = false));
document.addEventListener("change", ({ target }) => byPointer && target.matches("select[data-submits]") && target.form.requestSubmit());

// A menu closes on a click outside it, and on Escape.
const openMenus = () => document.querySelectorAll(".menu[open]");
document.addEventListener("click", ({ target }) => openMenus().forEach((menu) => (menu.open = menu.contains(target))));
document.addEventListener("keydown", ({ key }) => {
  for (const menu of key === "Escape" ? openMenus() : []) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

// A page that keeps itself up to date renews its tabs and controls too, but not while the reader is using them.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const { target, fragment } = detail;
  const unfolded = (element) => element.querySelectorAll("details[open]").length;
  const isInUse = target.querySelector("input:focus, select:focus") || unfolded(target) !== unfolded(fragment);
  detail.shouldSwap = !isInUse && !target.isEqualNode(fragment.firstElementChild);
});

// A header can stick to the window only outside a scrolling box, so a table that fits does without one.
function fitTables() {
  for (const box of document.querySelectorAll(".scroll")) {
    box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
  }
}

// Where a table is wider than the screen, start at the column that it is about: the sorted one, or the difference.
function showKeyColumns() {
  for (const box of document.querySelectorAll(".table .scroll:not(.fits)")) {
    const heading = box.querySelector("[aria-sort]") ?? box.querySelector("thead .difference");
    if (heading && !box.scrollLeft) box.scrollLeft = heading.getBoundingClientRect().right - box.getBoundingClientRect().right + 12;
  }
}

// On a phone these rows scroll, and start at what is chosen.
for (const tab of document.querySelectorAll(":is(.tabs, .switch) [aria-current]")) {
  const row = tab.parentElement;
  const hiddenBy = tab.getBoundingClientRect().right - row.getBoundingClientRect().right;
  if (hiddenBy > 0) row.scrollLeft = hiddenBy + 40;
}

fitTables();
showKeyColumns();
document.addEventListener("htmx:afterSettle", () => requestAnimationFrame(showKeyColumns));
addEventListener("resize", fitTables);
document.addEventListener("toggle", fitTables, true);
document.addEventListener("htmx:afterSettle", fitTables);
