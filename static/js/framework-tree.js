// Makes the framework's tree interactive: selecting, collapsing, searching, dragging, and opening forms inline.
// The rows are one flat list in depth-first order, so a row's descendants are the deeper rows that follow it.
import { getShortcutKey } from "./site.js";

const DOMAIN_LEVEL = 1;
const CRITERION_LEVEL = 4;

const draft = document.querySelector("#draft");
const toolbar = document.querySelector("#toolbar");
const searchInput = document.querySelector("#search");
const isEditable = "editable" in draft.dataset;
const collapsedRowIds = new Set();

let rows = [];
let selectedRow = null;
let draggedRow = null;
// The characters typed while an editor loads, which belong in the editor and are not shortcuts. Otherwise null.
let bufferedText = null;
let pendingReorder = Promise.resolve();

// Rows

/** Return the number in the class of `row` that starts with `prefix`, such as 2 for "depth-2". */
function parseClassNumber(row, prefix) {
  return Number(row.className.match(`${prefix}-(\\d)`)[1]);
}

function getNodeId(row) {
  return row.id.slice("node-".length);
}

function getVisibleRows() {
  return rows.filter((row) => !row.hidden);
}

/** Read the rows from the page, and set `level`, `parentRow` and `searchText` on each. */
function loadRows() {
  rows = [...draft.querySelectorAll(".node")];
  const ancestors = [];
  for (const row of rows) {
    ancestors.length = parseClassNumber(row, "depth");
    row.level = parseClassNumber(row, "level");
    row.parentRow = ancestors.at(-1);
    row.searchText = row.textContent.toLowerCase();
    row.draggable = isEditable;
    ancestors.push(row);
  }
  updateVisibility();
}

/** Show the rows that match the search with their ancestors and descendants, or else those not collapsed. */
function updateVisibility() {
  const searchTerms = searchInput.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of rows) {
    const parentRow = row.parentRow;
    row.isMatch = parentRow?.isMatch || searchTerms.every((term) => row.searchText.includes(term));
    if (searchTerms.length > 0) {
      row.isVisible = row.isMatch;
    } else {
      row.isVisible = !parentRow || (parentRow.isVisible && !collapsedRowIds.has(parentRow.id));
    }
  }
  // In reverse order, descendants come before their ancestors.
  for (const row of rows.toReversed()) {
    if (row.isVisible && row.parentRow) row.parentRow.isVisible = true;
    row.hidden = !row.isVisible;
    row.classList.toggle("collapsed", collapsedRowIds.has(row.id));
  }
  document.querySelector("#no-match")?.toggleAttribute("hidden", getVisibleRows().length > 0);
}

/** Collapse or expand the group `row`. Collapsing a criterion selects its group instead. */
function setCollapsed(row, isCollapsed) {
  if (row.level === CRITERION_LEVEL) {
    if (isCollapsed) selectRow(row.parentRow);
    return;
  }
  if (isCollapsed) collapsedRowIds.add(row.id);
  else collapsedRowIds.delete(row.id);
  updateVisibility();
}

/** Make the hidden `row` visible by expanding its ancestors and clearing the search. */
function revealRow(row) {
  for (let ancestor = row.parentRow; ancestor; ancestor = ancestor.parentRow) collapsedRowIds.delete(ancestor.id);
  searchInput.value = "";
  searchInput.dispatchEvent(new Event("input"));
}

// Selection

function selectRow(row, shouldFocus = true) {
  if (!row) return;
  if (selectedRow) selectedRow.tabIndex = -1;
  selectedRow = row;
  row.tabIndex = 0;
  showToolbar(row);
  if (shouldFocus) row.focus();
}

/** Select the visible row at `offset` from the selected one. If the focus is outside the tree, only return it there. */
function moveSelection(offset) {
  const visibleRows = getVisibleRows();
  if (document.activeElement.closest(".node")) {
    selectRow(visibleRows[visibleRows.indexOf(selectedRow) + offset]);
  } else {
    selectRow(selectedRow?.hidden ? visibleRows[0] : selectedRow);
  }
}

/** Move the one toolbar into `row`, and show only the buttons that apply to its level. */
function showToolbar(row) {
  if (toolbar.parentElement === row) return;
  for (const button of toolbar.children) {
    const { command, level } = button.dataset;
    if (row.level === CRITERION_LEVEL) button.hidden = command === "toggle" || command === "add";
    else button.hidden = command === "open" || Number(level) <= row.level;
  }
  toolbar.hidden = false;
  row.append(toolbar);
}

// The inline editor

function getEditor() {
  return document.querySelector("#editor");
}

/** Remove the editor and return true, unless it has unsaved text that the user chooses to keep. */
function closeEditor() {
  const editor = getEditor();
  if (editor?.querySelector("[data-dirty]") && !confirm("Discard what you have typed?")) return false;
  editor?.remove();
  return true;
}

/** Load the form at `path` below `previousRow`, or first in the tree if that is null, and focus its `fieldName`. */
async function openEditor(path, previousRow, fieldName = "name") {
  if (!isEditable || !closeEditor()) return;
  const editor = document.createElement("li");
  editor.id = "editor";
  if (previousRow) previousRow.after(editor);
  else draft.querySelector(".tree").prepend(editor);

  bufferedText = "";
  try {
    await htmx.ajax("GET", draft.dataset.baseUrl + path, { source: editor, target: editor });
    const input = editor.querySelector(`[name=${fieldName}]`);
    input?.focus({ preventScroll: true });
    if (input?.type === "text") {
      input.value += bufferedText;
      input.setSelectionRange(input.value.length, input.value.length);
    }
  } finally {
    bufferedText = null;
  }
  editor.scrollIntoView({ block: "nearest" });
}

/** Open the form for a new node of `level`, under the nearest of `row` and its ancestors that can contain it. */
function openAddForm(row, level) {
  let parentRow = row;
  while (parentRow && parentRow.level >= level) parentRow = parentRow.parentRow;
  const queryString = parentRow ? `?under=${getNodeId(parentRow)}` : "";
  openEditor(`add/${level}/${queryString}`, level === DOMAIN_LEVEL ? null : row);
}

function openCriterionPage(row) {
  if (row.level === CRITERION_LEVEL) location.assign(`${draft.dataset.baseUrl}criteria/${getNodeId(row)}/`);
}

// Requests that change the tree

/** POST `values` to the `action` URL of the node of `row`. The response replaces the tree. */
function postNodeAction(row, action, values) {
  const url = `${draft.dataset.baseUrl}nodes/${getNodeId(row)}/${action}/`;
  const headers = { "X-CSRFToken": draft.dataset.csrfToken };
  return htmx.ajax("POST", url, { source: draft, target: draft, values, headers });
}

/** Move `row` to `position` ("before", "after" or "into") relative to `targetRow`. */
async function moveRow(row, position, targetRow) {
  if (!isEditable || !targetRow || targetRow === row || !closeEditor()) return;
  await postNodeAction(row, "move", { where: position, target: getNodeId(targetRow) });
}

/** Swap `row` with the sibling at `offset`. Each call waits for the tree that the previous one brings. */
function reorderRow(row, offset) {
  pendingReorder = pendingReorder
    .catch(() => {})
    .then(() => {
      // The previous response has replaced the element.
      const currentRow = document.getElementById(row.id);
      const siblings = rows.filter((otherRow) => otherRow.parentRow === currentRow.parentRow);
      return moveRow(currentRow, offset < 0 ? "before" : "after", siblings[siblings.indexOf(currentRow) + offset]);
    });
}

function retireEditedNode() {
  if (confirm("Retire this, and all that is under it?")) postNodeAction(getEditor().previousElementSibling, "retire");
}

// Commands and their events

/** The handler for each value of a button's `data-command`. */
const commands = {
  add: (row, button) => openAddForm(row, Number(button.dataset.level)),
  edit: (row) => (isEditable ? openEditor(`nodes/${getNodeId(row)}/`, row) : openCriterionPage(row)),
  open: openCriterionPage,
  moveUp: (row) => reorderRow(row, -1),
  moveDown: (row) => reorderRow(row, 1),
  toggle: (row) => setCollapsed(row, !collapsedRowIds.has(row.id)),
  close: () => {
    if (closeEditor()) selectRow(selectedRow);
  },
  retire: retireEditedNode,
};

const shortcuts = {
  ArrowDown: (event) => (event.shiftKey ? commands.moveDown(selectedRow) : moveSelection(1)),
  ArrowUp: (event) => (event.shiftKey ? commands.moveUp(selectedRow) : moveSelection(-1)),
  ArrowLeft: () => setCollapsed(selectedRow, true),
  ArrowRight: () => setCollapsed(selectedRow, false),
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  Enter: () => commands.edit(selectedRow),
  a: () => openAddForm(selectedRow, CRITERION_LEVEL),
  g: () => openAddForm(selectedRow, Math.min(selectedRow.level + 1, CRITERION_LEVEL - 1)),
  m: () => openEditor(`nodes/${getNodeId(selectedRow)}/`, selectedRow, "parent"),
  o: () => openCriterionPage(selectedRow),
  "/": () => searchInput.focus(),
};

function handleKeydown(event) {
  const key = getShortcutKey(event);
  if (bufferedText !== null && key && !key.startsWith("mod+")) {
    if (key.length === 1) bufferedText += key;
  } else if (event.target === searchInput && ["Enter", "ArrowDown"].includes(event.key)) {
    selectRow(getVisibleRows().find((row) => row.isMatch));
  } else if (event.key === "Escape") {
    commands.close();
  } else if (key in shortcuts && selectedRow && !event.target.closest("#editor")) {
    shortcuts[key](event);
  } else {
    return;
  }
  event.preventDefault();
}

function handleClick(event) {
  const button = event.target.closest("[data-command]");
  const row = event.target.closest(".node");
  if (row) selectRow(row, !button);
  if (button) commands[button.dataset.command](row, button);
  else if (row?.level === CRITERION_LEVEL) commands.edit(row);
  else if (row) commands.toggle(row);
}

function handleSearchInput() {
  updateVisibility();
  const url = searchInput.value ? `?${new URLSearchParams({ q: searchInput.value })}` : location.pathname;
  history.replaceState(null, "", url);
}

function handleMouseMove(event) {
  const row = event.target.closest(".node");
  if (row) showToolbar(row);
}

/** Reload the rows after htmx has replaced the tree, and select the node that the server names. */
function handleTreeSwap(event) {
  if (event.target !== draft) return;
  const row = document.getElementById(`node-${draft.querySelector(".tree").dataset.selected}`);
  loadRows();
  if (row?.hidden) revealRow(row);
  selectRow(row ?? rows[0]);
}

// Drag and drop

/** Return the row under a drag `event` and the position there: into a higher level, or beside any other row. */
function findDropTarget(event) {
  const row = event.target.closest(".node");
  if (!row || !draggedRow || row === draggedRow) return null;
  if (row.level < draggedRow.level) return { row, position: "into" };
  const { top, height } = row.getBoundingClientRect();
  return { row, position: event.clientY < top + height / 2 ? "before" : "after" };
}

function handleDragStart(event) {
  // The target is a text node, which has no `closest`, when selected text is dragged.
  draggedRow = event.target.closest?.(".node");
}

function handleDragOver(event) {
  const dropTarget = findDropTarget(event);
  if (!dropTarget) return;
  dropTarget.row.dataset.drop = dropTarget.position;
  event.preventDefault();
}

function handleDragLeave(event) {
  event.target.closest(".node")?.removeAttribute("data-drop");
}

function handleDrop(event) {
  const dropTarget = findDropTarget(event);
  if (!dropTarget) return;
  dropTarget.row.removeAttribute("data-drop");
  moveRow(draggedRow, dropTarget.position, dropTarget.row);
}

document.addEventListener("keydown", handleKeydown);
document.addEventListener("click", handleClick);
searchInput.addEventListener("input", handleSearchInput);
draft.addEventListener("mousemove", handleMouseMove);
draft.addEventListener("htmx:afterSwap", handleTreeSwap);
draft.addEventListener("dragstart", handleDragStart);
draft.addEventListener("dragover", handleDragOver);
draft.addEventListener("dragleave", handleDragLeave);
draft.addEventListener("drop", handleDrop);

loadRows();
const linkedElement = document.getElementById(location.hash.slice(1));
selectRow(linkedElement?.matches(".node") ? linkedElement : getVisibleRows()[0], Boolean(linkedElement));
