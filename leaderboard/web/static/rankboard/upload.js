// Progress, drag and drop, and a name for each file. Without this script the forms still post as usual.
"use strict";

const form = document.getElementById("upload");
const progress = document.getElementById("upload-progress");
const state = document.getElementById("upload-state");

function showFailure(text) {
  const list = Object.assign(document.createElement("ul"), { className: "errorlist" });
  list.append(Object.assign(document.createElement("li"), { textContent: text }));
  document.getElementById("upload-errors").replaceChildren(list);
}

form.addEventListener("htmx:confirm", (event) => {
  const size = [...new FormData(form).values()].reduce((sum, value) => sum + (value.size ?? 0), 0);
  const limit = Number(progress.dataset.limit);
  if (size > limit) {
    event.preventDefault();
    showFailure(`The upload is over the limit of ${limit.toLocaleString("en")} bytes. Compress the files, or send fewer at once.`);
  }
});
form.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  progress.value = 0;
  progress.hidden = false;
  xhr.upload.addEventListener("progress", ({ loaded, total }) => {
    progress.value = loaded / total;
    state.textContent = loaded < total ? `${Math.floor((100 * loaded) / total)}%` : "Storing…";
  });
});
form.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  if (xhr.getResponseHeader("HX-Redirect")) return;
  progress.hidden = true;
  state.textContent = "";
  if (xhr.status === 0) {
    showFailure("The upload was cut off. Check the connection and the size of the files, then try again.");
  } else if (xhr.status >= 400) {
    const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
    const isText = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    showFailure(isText ? xhr.responseText : (page.querySelector("main p")?.textContent ?? `Error ${xhr.status}.`));
  }
});

const drop = document.getElementById("drop");
if (drop) {
  const input = drop.querySelector("input");
  const table = document.getElementById("chosen");
  const endings = new RegExp(input.dataset.endings, "i");
  const chosen = new Map(); // Each file and its row, in the order in which they are sent.

  const sync = () => {
    const transfer = new DataTransfer();
    for (const file of chosen.keys()) transfer.items.add(file);
    input.files = transfer.files;
    table.tBodies[0].replaceChildren(...chosen.values());
    table.hidden = chosen.size === 0;
  };
  const rowFor = (file) => {
    const name = Object.assign(document.createElement("input"), {
      type: "text",
      name: "system",
      value: file.name.replace(endings, "").slice(0, 200) || file.name,
      maxLength: 200,
      ariaLabel: `System name for ${file.name}`,
    });
    const remove = Object.assign(document.createElement("button"), {
      type: "button",
      className: "link",
      textContent: "Remove",
      ariaLabel: `Remove ${file.name}`,
    });
    remove.addEventListener("click", () => chosen.delete(file) && sync());
    const row = document.createElement("tr");
    for (const content of [file.name, name, remove]) row.insertCell().append(content);
    return row;
  };
  const add = (files) => {
    for (const file of files) {
      const isSame = (other) => ["name", "size", "lastModified"].every((key) => other[key] === file[key]);
      if (![...chosen.keys()].some(isSame)) chosen.set(file, rowFor(file));
    }
    sync();
  };

  input.addEventListener("change", () => add([...input.files]));
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    (event.target.closest?.("[data-drop-one]") ?? drop).classList.add("over");
  });
  const leave = () => document.querySelectorAll(".over").forEach((zone) => zone.classList.remove("over"));
  document.addEventListener("dragleave", leave);
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    leave();
    const single = event.target.closest?.("[data-drop-one]")?.querySelector("input");
    if (!single) add([...event.dataTransfer.files]);
    else if (event.dataTransfer.files.length === 1) single.files = event.dataTransfer.files;
    else showFailure("Drop one file of judgments there, and the runs below it.");
  });
}
