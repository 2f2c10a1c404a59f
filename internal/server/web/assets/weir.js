// Keeps a page current by patching it in place, so that focus, typed text and
// scroll positions survive. Every page works without this script.
"use strict";

const REFRESH_INTERVAL_MS = 3000;
const TIMEOUT_MS = 20000;

function patchNode(node, fresh) {
  if (node.nodeName !== fresh.nodeName || node.id !== fresh.id) {
    node.replaceWith(fresh);
  } else if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  } else if (!node.matches("input:not([type=hidden]), textarea, select, form[aria-busy]")) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  }
}

function patchAttributes(node, fresh) {
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
}

// A child with an id keeps its element when earlier siblings are added or removed.
function patchChildren(parent, fresh) {
  const freshChildren = [...fresh.childNodes];
  const ids = new Set(freshChildren.map((child) => child.id));
  for (const child of [...parent.children]) {
    if (child.id && !ids.has(child.id)) child.remove();
  }
  freshChildren.forEach((child, i) => {
    const same = child.id ? [...parent.children].find((old) => old.id === child.id) : null;
    while (same && [...parent.childNodes].indexOf(same) > i) parent.childNodes[i].remove();
    const node = parent.childNodes[i];
    if (node && (node.id || "") === (child.id || "")) patchNode(node, child);
    else parent.insertBefore(child, node ?? null);
  });
  while (parent.childNodes.length > freshChildren.length) parent.lastChild.remove();
}

// Identifies a link or button by what it does, since patching can reuse its element for another row.
function getControlKey(element) {
  if (element.matches("a")) return `${element.closest("[id]")?.id} ${element.getAttribute("href")}`;
  if (element.matches("button")) return `${element.closest("[id]")?.id} ${element.form?.getAttribute("action")}`;
  return null;
}

// Keeps the focus on the same control, or removes it if that control is gone.
function patchKeepingFocus(main, fresh) {
  const focused = document.activeElement;
  const key = main.contains(focused) && getControlKey(focused);
  patchChildren(main, fresh);
  if (!key || (focused.isConnected && getControlKey(focused) === key)) return;
  focused.blur();
  [...main.querySelectorAll("a, button")].find((control) => getControlKey(control) === key)?.focus({ preventScroll: true });
}

// Returns an error message, or "" if the page was updated.
async function refreshPage(main) {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401) return "Your login has ended. Reload the page to log in.";
  if (!response.ok) return `The server answered ${response.status}. Trying again.`;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  patchKeepingFocus(main, page.querySelector("main"));
  return "";
}

async function runRefreshLoop(main, live, stale) {
  let updated = new Date();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_INTERVAL_MS));
    if (document.hidden || !live.checked) continue;
    const error = await refreshPage(main).catch(() => "The server cannot be reached. Trying again.");
    if (!error) updated = new Date();
    const text = error && `Not updated since ${updated.toLocaleTimeString()}. ${error}`;
    if (stale.textContent !== text) stale.textContent = text;
  }
}

const live = document.getElementById("live");
if (live) {
  live.closest("label").hidden = false;
  live.checked = localStorage.getItem("auto-refresh") !== "off";
  live.addEventListener("change", () => localStorage.setItem("auto-refresh", live.checked ? "on" : "off"));
  runRefreshLoop(document.querySelector("main"), live, document.getElementById("stale"));
}

// Turns the history entry of a POST into a GET, so that Back and Reload never resubmit.
history.replaceState(null, "", document.querySelector("link[rel=canonical]")?.href ?? location.href);

// Planning, applying and pausing can be slow: show progress, and submit the form once.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.hasAttribute("aria-busy")) event.preventDefault();
  for (const element of [event.target, event.submitter]) element?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const element of document.querySelectorAll("[aria-busy]")) element.removeAttribute("aria-busy");
});
