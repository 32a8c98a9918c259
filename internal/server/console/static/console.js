// Every page works without this script. It adds copying, confirmation and live updates.
"use strict";

function enhance(root) {
  for (const button of root.querySelectorAll("[data-copy]")) button.hidden = false;
  for (const time of root.querySelectorAll("time[datetime]")) time.title = new Date(time.dateTime).toLocaleString();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const text = target.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Browsers keep the clipboard from plain HTTP, where the selection has to do.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// An element with data-live is kept as the relay would render it now. The attribute's
// value, if any, is the milliseconds between looks.
const liveParts = (root) => [...root.querySelectorAll("[data-live]")];
const rendered = new Map(liveParts(document).map((part) => [part.id, part.innerHTML]));

function inUse(part) {
  const typed = [...part.querySelectorAll("input:not([type=hidden]), textarea")].some((field) => field.value !== field.defaultValue);
  return typed || part.querySelector(":focus-visible, details[open]") || (!getSelection().isCollapsed && part.contains(getSelection().anchorNode));
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "Parley-Refresh": "1" }, redirect: "manual" });
  if (response.type === "opaqueredirect") return location.reload(); // the session has ended
  if (!response.ok) return;
  for (const fresh of liveParts(new DOMParser().parseFromString(await response.text(), "text/html"))) {
    const part = document.getElementById(fresh.id);
    if (!part || rendered.get(part.id) === fresh.innerHTML || inUse(part)) continue;
    rendered.set(part.id, fresh.innerHTML);
    part.dataset.live = fresh.dataset.live;
    part.replaceChildren(...fresh.childNodes);
    enhance(part);
  }
}

async function stayLive() {
  for (;;) {
    const pause = Math.min(...liveParts(document).map((part) => Number(part.dataset.live) || Infinity));
    if (pause === Infinity) return;
    await new Promise((resume) => setTimeout(resume, pause));
    if (!document.hidden) await refresh().catch(() => {}); // the relay may be restarting
  }
}

enhance(document);
if (document.querySelector("[data-refreshable]")) stayLive();
