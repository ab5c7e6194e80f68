// Behavior shared by every page: math typesetting, keyboard shortcuts, form guards and htmx error handling.

const KATEX_DIRECTORY = new URL("../vendor/katex/", import.meta.url);
const UNRENDERED_MATH_SELECTOR = ".maths:not([data-source])";
const TEXT_INPUT_SELECTOR = "textarea, select, input:not([type=radio], [type=checkbox])";
const DUPLICATE_SUBMIT_WINDOW_MS = 1500;

let katexLoadPromise;
let openDetailsIds = [];

/** Add KaTeX's stylesheet and script to the page. The promise resolves when the script has loaded. */
function loadKatex() {
  return new Promise((resolve) => {
    const stylesheet = document.createElement("link");
    stylesheet.rel = "stylesheet";
    stylesheet.href = `${KATEX_DIRECTORY}katex.min.css`;
    const script = document.createElement("script");
    script.src = `${KATEX_DIRECTORY}katex.min.js`;
    script.onload = resolve;
    document.head.append(stylesheet, script);
  });
}

/** Typeset each formula that is not typeset yet, loading KaTeX on first use. An invalid formula stays as text. */
export async function typesetMath() {
  if (!document.querySelector(UNRENDERED_MATH_SELECTOR)) return;
  katexLoadPromise ??= loadKatex();
  await katexLoadPromise;
  for (const element of document.querySelectorAll(UNRENDERED_MATH_SELECTOR)) {
    const source = element.textContent;
    element.dataset.source = source;
    try {
      katex.render(source, element, { displayMode: element.matches(".display"), strict: false, maxSize: 20 });
    } catch {
      element.textContent = source;
    }
  }
}

/** Return the key of a keydown `event`, prefixed with "mod+" for Ctrl or Command, or null if it is not a shortcut. */
export function getShortcutKey(event) {
  if (event.altKey || event.isComposing) return null;
  if (event.ctrlKey || event.metaKey) return `mod+${event.key}`;
  if (event.target.closest(TEXT_INPUT_SELECTOR)) return null;
  if (event.key === "Enter" && event.target.closest("a, button, summary")) return null;
  return event.key;
}

/** Return the control whose `data-key` lists the key of `event`. Of several, return the one in the focused form. */
function findShortcutControl(event) {
  const key = getShortcutKey(event);
  const allControls = [...document.querySelectorAll("[data-key]")];
  const matchingControls = allControls.filter((control) => control.dataset.key.split(" ").includes(key));
  if (matchingControls.length === 1) return matchingControls[0];
  return matchingControls.find((control) => control.form === event.target.form);
}

/** Click the control that is bound to the key of `event`. Escape also moves the focus to the enclosing <summary>. */
function handleShortcut(event) {
  if (event.key === "Escape") event.target.closest("details")?.firstElementChild.focus();
  const control = findShortcutControl(event);
  if (!control || event.repeat) return;
  event.preventDefault();
  control.click();
  if (control.matches("details[open] > summary")) control.parentElement.querySelector("textarea")?.focus();
}

/** Cancel a submit `event` that repeats a POST, or whose button has a `data-confirm` question that is declined. */
function guardSubmit(event) {
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  const isDuplicate = form.method === "post" && event.timeStamp - form.dataset.sentAt < DUPLICATE_SUBMIT_WINDOW_MS;
  if (isDuplicate || (question && !confirm(question))) {
    event.preventDefault();
    return;
  }
  form.dataset.sentAt = event.timeStamp;
  if (!event.defaultPrevented) delete form.dataset.dirty;
}

function markFormDirty(event) {
  event.target.closest("form[data-guard]")?.setAttribute("data-dirty", "");
}

/** Make the browser ask for confirmation before leaving a `data-guard` form with unsaved input. */
function guardUnload(event) {
  if (document.querySelector("form[data-dirty]")) event.preventDefault();
}

function submitChangedForm(event) {
  event.target.closest("form[data-auto-submit]")?.requestSubmit();
}

function toggleSourceView(event) {
  if (event.target.closest("[data-toggle-source]")) document.body.classList.toggle("show-source");
}

function showRequestError() {
  document.querySelector("#request-error").hidden = false;
}

function hideRequestError() {
  document.querySelector("#request-error").hidden = true;
}

/** Record which <details> are open, because an htmx swap replaces them with closed ones. */
function saveOpenDetails() {
  openDetailsIds = [...document.querySelectorAll("details[open][id]")].map((details) => details.id);
}

function restoreOpenDetails() {
  for (const id of openDetailsIds) document.getElementById(id)?.setAttribute("open", "");
}

document.addEventListener("keydown", handleShortcut);
document.addEventListener("click", toggleSourceView);
document.addEventListener("change", submitChangedForm);
document.addEventListener("input", markFormDirty);
document.addEventListener("submit", guardSubmit);
window.addEventListener("beforeunload", guardUnload);

document.addEventListener("htmx:sendError", showRequestError);
document.addEventListener("htmx:responseError", showRequestError);
document.addEventListener("htmx:beforeSwap", saveOpenDetails);
document.addEventListener("htmx:afterSwap", hideRequestError);
document.addEventListener("htmx:afterSwap", restoreOpenDetails);
document.addEventListener("htmx:afterSettle", typesetMath);

typesetMath();
