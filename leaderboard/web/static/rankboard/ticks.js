// Keeps the ticked runs of a dataset while its table is refreshed, searched, sorted or paged, in this browser tab.
// They are forgotten once they are used.
"use strict";

const ticksForm = document.querySelector("form[data-remember]");

if (ticksForm) {
  const key = `ticks ${ticksForm.dataset.remember}`;
  const stored = () => new Set(JSON.parse(sessionStorage.getItem(key)));
  const boxes = () => [...document.querySelectorAll('input[type="checkbox"][form="ticks"]')];

  const show = () => {
    const ticked = [...stored()];
    const elsewhere = new Set(ticked);
    for (const box of boxes()) box.checked = elsewhere.delete(box.value);
    if (elsewhere.size && document.querySelector(".tick-actions[data-whole]")) return store(ticked.filter((run) => !elsewhere.has(run)));
    for (const input of ticksForm.querySelectorAll('[name="runs"]')) input.remove();
    for (const value of elsewhere) ticksForm.append(Object.assign(document.createElement("input"), { type: "hidden", name: "runs", value }));
    const summary = document.getElementById("ticked");
    if (!summary) return;
    summary.hidden = ticked.length === 0;
    summary.firstElementChild.textContent = `${ticked.length} ticked${elsewhere.size ? `, of which ${elsewhere.size} not shown here` : ""}.`;
  };
  const store = (ticked) => {
    sessionStorage.setItem(key, JSON.stringify([...ticked]));
    show();
  };

  document.addEventListener("change", ({ target }) => {
    if (!boxes().includes(target)) return;
    const ticked = stored();
    ticked[target.checked ? "add" : "delete"](target.value);
    store(ticked);
  });
  document.addEventListener("click", ({ target }) => target.matches("#ticked button") && store([]));
  ticksForm.addEventListener("submit", () => sessionStorage.removeItem(key));
  document.addEventListener("htmx:afterSwap", show);
  addEventListener("pageshow", show);
  show();
}

// Any change may have deleted a ticked run.
document.addEventListener("submit", ({ target }) => {
  if (target.method !== "post") return;
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("ticks ")) sessionStorage.removeItem(key);
});
