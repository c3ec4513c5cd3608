// Keeps a page current. The server renders the parts again, and each that has changed is swapped in by its id.
"use strict";

const INTERVAL_MS = 2000;
const TIMEOUT_MS = 10000;
const source = document.querySelector("[data-source]")?.dataset.source;
// Each part's markup as the server last sent it. Comparing with that leaves a form alone while somebody uses it.
const received = new Map([...document.querySelectorAll("[data-part]")].map((part) => [part.id, part.outerHTML]));

function swap(part) {
  const old = document.getElementById(part.id);
  if (!old) throw new Error("another request has taken this one's name");
  if (received.get(part.id) === part.outerHTML) return;
  received.set(part.id, part.outerHTML);
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  old.replaceWith(part);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (part.dataset.title) document.title = `${part.dataset.title} · Kuberein`;
}

async function update() {
  const response = await fetch(source, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const hasTyped = [...document.querySelectorAll("textarea")].some((field) => field.value);
  // Opening the page again signs the person in again.
  if (response.status === 401 && !hasTyped) location.replace(location.pathname);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  [...page.body.children].forEach(swap);
}

async function keepCurrent() {
  document.getElementById("stale").hidden = await update().then(() => true, () => false);
  setTimeout(keepCurrent, INTERVAL_MS);
}

if (source) setTimeout(keepCurrent, INTERVAL_MS);
