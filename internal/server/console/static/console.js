// Every page works without this script. It adds copying, confirmation and live updates,
// and narrows the guard against double taps to the buttons that are at risk.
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

// While a form is on its way, the page sends no other and stays as it is. That ends after
// a few seconds, since the reader may have stopped the request.
let sending = false;
addEventListener("pageshow", () => (sending = false));

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (sending || (question && !confirm(question))) return event.preventDefault();
  sending = true;
  setTimeout(() => (sending = false), 5000);
});

// A button that appears where another control has just been is held: for a second it takes no taps.
const fingerWidth = 24;

function overlaps(a, b, margin = 0) {
  return a.left < b.right + margin && b.left < a.right + margin && a.top < b.bottom + margin && b.top < a.bottom + margin;
}

function hold(button) {
  button.classList.add("held");
  button.addEventListener("animationend", () => button.classList.remove("held"), { once: true });
}

// controls lists what can be tapped: what each one does, and where it is on the screen.
function controls() {
  return [...document.querySelectorAll("main :is(button, a.button)")].map((element) => {
    const hidden = [...(element.form?.querySelectorAll("[type=hidden]") ?? [])].map((field) => field.value);
    const target = element.href ?? element.getAttribute("formaction") ?? element.form?.action;
    return { element, does: [target, element.textContent, ...hidden].join(), box: element.getBoundingClientRect() };
  });
}

function holdReplacements(before) {
  for (const { element, does, box } of controls()) {
    if (before.some((old) => old.does !== does && overlaps(old.box, box))) hold(element);
  }
}

// The next page needs to know where the tap was that led to it. Storage throws if the
// browser blocks cookies, and the stylesheet's wider guard then stays on.
function holdUnderLastTap() {
  const tap = JSON.parse(sessionStorage.getItem("tap"));
  sessionStorage.removeItem("tap");
  document.addEventListener("click", ({ target, detail, x, y }) => {
    const byPointer = detail > 0;
    if (byPointer && target.closest("a, button")) sessionStorage.setItem("tap", JSON.stringify({ left: x, right: x, top: y, bottom: y }));
  });
  const main = document.querySelector("main.after-tap");
  if (!main) return;
  for (const { element, box } of controls()) {
    if (tap && element.form && overlaps(tap, box, fingerWidth)) hold(element);
  }
  main.classList.remove("after-tap");
}

// An element with data-live is kept as the relay would render it now. The attribute's
// value, if any, is the milliseconds between looks.
const liveParts = (root) => [...root.querySelectorAll("[data-live]")];
const rendered = new Map(liveParts(document).map((part) => [part.id, part.innerHTML]));

const changed = (field) => (field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue);

function inUse(part) {
  const typed = [...part.querySelectorAll("input:not([type=hidden]), textarea")].some(changed);
  return typed || part.querySelector(":focus-visible, details[open]") || (!getSelection().isCollapsed && part.contains(getSelection().anchorNode));
}

async function refresh() {
  const token = document.querySelector("[name=once]")?.value ?? "1";
  const response = await fetch(location.href, { headers: { "Parley-Refresh": token }, redirect: "manual" });
  if (response.type === "opaqueredirect") return location.reload(); // the session has ended
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (sending) return;
  const before = controls();
  for (const fresh of liveParts(page)) {
    const part = document.getElementById(fresh.id);
    if (!part || rendered.get(part.id) === fresh.innerHTML || inUse(part)) continue;
    rendered.set(part.id, fresh.innerHTML);
    part.dataset.live = fresh.dataset.live;
    part.replaceChildren(...fresh.childNodes);
    enhance(part);
  }
  holdReplacements(before);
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
holdUnderLastTap();
