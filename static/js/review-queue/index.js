// Binds the review page's keys and buttons to the queue.
import { getShortcutKey } from "../site.js";
import { DEFECTIVE_CHOICE } from "./card.js";
import { ReviewQueue } from "./queue.js";

const queue = new ReviewQueue();

// By the value of a button's data-command attribute.
const commands = {
  submit: () => queue.finishReview("submit"),
  skip: () => queue.finishReview("skip"),
  outside: () => queue.finishReview("outside"),
  undo: () => queue.undoLastReview(),
  help: () => document.querySelector("#help").showModal(),
  guidelines: () => document.querySelector("#guidelines").showModal(),
};

// These keys work without a card on the screen.
const pageKeyHandlers = { z: commands.undo, "?": commands.help, g: commands.guidelines };

// These keys repeat while they are held down.
const repeatingKeyHandlers = {
  j: (card) => card.moveFocus(1),
  k: (card) => card.moveFocus(-1),
  " ": (card) => card.scrollResponse(1),
  b: (card) => card.scrollResponse(-1),
};

const cardKeyHandlers = {
  ...repeatingKeyHandlers,
  Enter: commands.submit,
  "mod+Enter": commands.submit,
  s: commands.skip,
  o: commands.outside,
  m: (card) => setChoiceAndAdvance(card, "met"),
  u: (card) => setChoiceAndAdvance(card, "unmet"),
  M: (card) => setChoiceAndSubmit(card, "met"),
  U: (card) => setChoiceAndSubmit(card, "unmet"),
  f: flagItem,
  r: toggleRubricDefect,
  w: (card) => card.focusTextField(card.currentItem?.querySelector("[name$=reason]")),
  n: (card) => card.focusTextField(card.form.elements.note),
  d: (card) => card.currentItem?.querySelector(".definition")?.toggleAttribute("open"),
  p: (card) => card.showNextPassage(),
  v: () => document.body.classList.toggle("show-source"),
};

function setChoiceAndAdvance(card, choice) {
  card.setChoice(choice);
  card.moveFocus(1);
}

function setChoiceAndSubmit(card, choice) {
  setChoiceAndAdvance(card, choice);
  commands.submit();
}

function flagItem(card) {
  card.setChoice(DEFECTIVE_CHOICE);
  card.focusTextField(card.currentItem?.querySelector("[name$=note]"));
}

function toggleRubricDefect(card) {
  card.rubricDefectCheckbox.click();
  card.focusTextField(card.form.elements.rubric_note);
}

function isDigit(key) {
  return /^\d$/.test(key);
}

/** Returns the function that handles `key`, or undefined. `card` is the current card, or undefined. */
function findKeyHandler(event, key, card) {
  if (event.key === "Escape") return () => card?.moveFocus(0);
  if (event.repeat && !(key in repeatingKeyHandlers)) return undefined;
  if (key in pageKeyHandlers) return pageKeyHandlers[key];
  if (!card) return undefined;
  if (isDigit(key)) return () => card.appendDigit(key);
  return cardKeyHandlers[key];
}

function handleKeydown(event) {
  queue.recordActivity();
  if (document.querySelector("dialog[open]")) return;
  const card = queue.currentCard;
  const isEnterInReason = event.key === "Enter" && !event.isComposing && event.target.matches("[name$=reason]");
  const key = isEnterInReason ? "Enter" : getShortcutKey(event);
  if (key === " " && event.target.closest("input, button, summary")) return;
  card?.recordActivity();
  const handler = findKeyHandler(event, key, card);
  if (!handler) return;
  handler(card);
  if (!isDigit(key)) card?.clearDigits();
  event.preventDefault();
}

function handleClick(event) {
  queue.recordActivity();
  queue.currentCard?.recordActivity();
  // The second click of a double click would submit the next task before the reviewer has seen it.
  if (event.detail >= 2) return;
  const commandName = event.target.closest("[data-command]")?.dataset.command;
  commands[commandName]?.();
}

document.addEventListener("keydown", handleKeydown);
document.addEventListener("click", handleClick);
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("close", () => queue.currentCard?.moveFocus(0));
}

queue.start();
