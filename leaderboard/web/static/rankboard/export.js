// Sorts and filters the tables of exported pages, which have no server to do it.
"use strict";

const textOrder = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

// A cell's exact number, or else its text, or null if it is empty.
function valueOf(cell) {
  return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent.trim() || null;
}

// What is not a number gives NaN, which bounds nothing.
function boundOf(field) {
  const text = field.value.trim().replace(/,(?=\d{3}\b)/g, "");
  const bound = text ? Number(text) : NaN;
  field.setAttribute("aria-invalid", text !== "" && Number.isNaN(bound));
  return bound;
}

function sortBy(table, rows, heading, order) {
  const at = heading.cellIndex;
  const sign = order === "ascending" ? 1 : -1;
  const compare = (a, b) => {
    if (a === null || b === null) return (a === null) - (b === null); // Empty cells come last in both directions.
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return sign * (typeof a === "number" ? a - b : textOrder.compare(a, b));
  };
  const keyed = rows.map((row) => ({ row, value: valueOf(row.cells[at]) })).sort((a, b) => compare(a.value, b.value));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  for (const cell of table.querySelectorAll(".sorted")) cell.classList.remove("sorted");
  table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
  for (const row of rows) row.cells[at].classList.add("sorted");
}

function makeSortable(table, rows) {
  for (const label of table.querySelectorAll("[data-sort]")) {
    const heading = label.closest("th");
    const sort = () => {
      const flipped = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
      sortBy(table, rows, heading, flipped ?? label.dataset.sort);
    };
    label.setAttribute("role", "button");
    label.tabIndex = 0;
    label.addEventListener("click", sort);
    label.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      sort();
    });
  }
}

// Columns under different groups may have one label, such as a metric's at each threshold.
function columnNames(table) {
  const groups = [...(table.querySelector(".groups")?.cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(cell.textContent.trim()));
  return [...table.querySelector("thead tr:last-child").cells].map((cell, at) => [(cell.querySelector("a") ?? cell).textContent.trim(), groups[at]].filter(Boolean).join(", "));
}

function makeFilterable(table, rows, controls) {
  const [search, column, least, most, reported, status] = ["[type=search]", "select", "[data-least]", "[data-most]", "[type=checkbox]", "[role=status]"]
    .map((selector) => controls.querySelector(selector));
  const isReported = (row) => [...row.querySelectorAll("th sup")].some((mark) => mark.textContent.includes("†"));
  const texts = rows.map((row) => [...row.querySelectorAll(".text")].map((cell) => cell.textContent).join(" ").toLowerCase());
  for (const [at, name] of columnNames(table).entries()) {
    if (rows.some((row) => row.cells[at].matches("[data-value]:not(.range)"))) column.add(new Option(name, at));
  }

  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const [low, high] = [least, most].map(boundOf);
    const isBounded = column.value !== "" && !(Number.isNaN(low) && Number.isNaN(high));
    const isWithin = (value) => typeof value === "number" && !(value < low) && !(value > high);
    least.hidden = most.hidden = column.value === "";
    rows.forEach((row, at) => {
      row.hidden = !words.every((word) => texts[at].includes(word)) || (reported.checked && isReported(row))
        || (isBounded && !isWithin(valueOf(row.cells[column.value])));
    });
    const shown = rows.filter((row) => !row.hidden).length;
    status.textContent = shown < rows.length ? `${shown} of ${rows.length} rows. Ranks and marks are those of the whole table.` : "";
  };
  controls.addEventListener("input", filter);
  addEventListener("pageshow", filter); // A browser fills the fields again on the way back to a page.
  controls.querySelector("[data-bounds]").hidden = column.length < 2;
  controls.querySelector("[data-reported]").hidden = !rows.some(isReported);
  controls.hidden = false;
}

for (const table of document.querySelectorAll(".table .results")) {
  const rows = [...table.tBodies[0].rows];
  const controls = document.querySelector(`[data-filters="${CSS.escape(table.id)}"]`);
  makeSortable(table, rows);
  if (controls) makeFilterable(table, rows, controls);
}
