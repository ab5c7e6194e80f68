// One review task on the screen: its items, the reviewer's choices, and the highlighted passages.
import { getDraftKey, loadValue, storeValue } from "./storage.js";

const MAX_IDLE_MS = 120000;
const OPPOSITE_CHOICES = { met: "unmet", unmet: "met" };
export const DEFECTIVE_CHOICE = "faulty";

export class Card {
  /** A pinned card stays in the queue even if the site does not list it as assigned. */
  isPinned = false;
  #itemIndex = 0;
  #passageIndex = 0;
  #typedDigits = "";
  #activeSeconds = 0;
  #lastActivityTime = 0;

  constructor(form) {
    this.form = form;
    this.reviewId = Number(form.dataset.review);
    this.stage = form.dataset.stage;
    this.items = [...form.querySelectorAll(".task-item")];
    this.responsePane = form.querySelector(".reading-pane");
    this.rubricDefectCheckbox = form.elements.rubric_faulty;
    this.draftKey = getDraftKey(this.reviewId, this.stage);
    form.addEventListener("input", () => this.#handleChange());
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("focusin", (event) => this.#selectItem(event.target.closest(".task-item")));
    this.restoreFields(loadValue(this.draftKey));
  }

  get currentItem() {
    return this.items[this.#itemIndex];
  }

  /** The form's non-empty fields, as [name, value] pairs. */
  get fields() {
    return [...new FormData(this.form)].filter(([, value]) => value);
  }

  /** Adds the time since the last activity, up to MAX_IDLE_MS, and returns the total in seconds. */
  recordActivity() {
    const elapsedMs = performance.now() - this.#lastActivityTime;
    this.#activeSeconds += Math.min(MAX_IDLE_MS, elapsedMs) / 1000;
    this.#lastActivityTime = performance.now();
    return this.#activeSeconds;
  }

  show() {
    this.form.hidden = false;
    this.#lastActivityTime = performance.now();
    this.#focusItem(0);
    this.#highlightPassages();
  }

  /** Sets the form's inputs from `fields`, a list of [name, value] pairs. Does nothing if `fields` is null. */
  restoreFields(fields) {
    if (!fields) return;
    const valuesByName = new Map(fields);
    for (const input of this.form.querySelectorAll("input:not([type=hidden]), textarea")) {
      if (["radio", "checkbox"].includes(input.type)) {
        input.checked = valuesByName.get(input.name) === input.value;
      } else {
        input.value = valuesByName.get(input.name) ?? "";
      }
    }
    this.form.querySelector(".note").open = valuesByName.has("note");
    this.#handleChange();
  }

  /** Focuses the item `offset` positions after the current one. */
  moveFocus(offset) {
    this.#focusItem(this.#itemIndex + offset);
  }

  /** Checks the radio button for `choice` on `item`, unless the whole rubric is flagged as defective. */
  setChoice(choice, item = this.currentItem) {
    if (!item || this.rubricDefectCheckbox.checked) return;
    item.querySelector(`[value=${choice}]`).checked = true;
    this.#handleChange();
  }

  /** Appends `digit` to the typed item number. Once the number is complete, inverts that item's verdict. */
  appendDigit(digit) {
    this.#typedDigits += digit;
    const digitCount = String(this.items.length).length;
    if (this.#typedDigits.length < digitCount) return;
    const item = this.items[Number(this.#typedDigits) - 1];
    this.clearDigits();
    if (!item) return;
    item.focus();
    const currentChoice = getChoice(item) ?? item.dataset.judged;
    if (currentChoice) this.setChoice(currentChoice === "met" ? "unmet" : "met", item);
  }

  clearDigits() {
    this.#typedDigits = "";
  }

  /** Reveals the text field `input`, if there is one, and focuses it. */
  focusTextField(input) {
    if (!input) return;
    input.closest("[data-empty]")?.removeAttribute("data-empty");
    input.closest("details")?.setAttribute("open", "");
    input.focus();
  }

  /** Scrolls the response by most of a page: down if `direction` is 1, up if it is -1. */
  scrollResponse(direction) {
    this.responsePane.scrollBy({ top: direction * 0.8 * this.responsePane.clientHeight });
  }

  showNextPassage() {
    this.#passageIndex += 1;
    this.#highlightPassages();
  }

  /** Returns whether the form is complete. If it is not, shows the error and focuses the missing input. */
  validateForm() {
    const error = this.#findValidationError();
    this.showError(error?.message);
    error?.element.focus();
    return !error;
  }

  /** Shows `message` above the items, or hides the error if `message` is empty. */
  showError(message) {
    const errorElement = this.form.querySelector(".task-error");
    errorElement.hidden = !message;
    errorElement.textContent = message ?? "";
  }

  #findValidationError() {
    if (this.rubricDefectCheckbox.checked) {
      const rubricNote = this.form.elements.rubric_note;
      if (rubricNote.value.trim()) return null;
      return {
        message: "Say what the rubric should ask for. The new one is generated from your note.",
        element: rubricNote,
      };
    }
    const unansweredItem = this.items.find((item) => item.matches(".in-question") && !getChoice(item));
    if (unansweredItem) return { message: "Say whether this item is met.", element: unansweredItem };
    const emptyDefectNote = this.items
      .filter((item) => getChoice(item) === DEFECTIVE_CHOICE)
      .map((item) => item.querySelector("[name$=note]"))
      .find((note) => !note.value.trim());
    if (emptyDefectNote) return { message: "Say what is wrong, so that it can be fixed.", element: emptyDefectNote };
    return null;
  }

  #focusItem(index) {
    const clampedIndex = Math.max(0, Math.min(this.items.length - 1, index));
    const element = this.items[clampedIndex] ?? this.form.querySelector(".review-panel > div");
    element.focus();
  }

  #handleChange() {
    for (const item of this.items) {
      const overridingChoice = OPPOSITE_CHOICES[item.dataset.judged];
      item.classList.toggle("overridden", Boolean(overridingChoice) && getChoice(item) === overridingChoice);
    }
    storeValue(this.draftKey, this.fields);
  }

  #selectItem(item) {
    if (!item || item === this.currentItem) return;
    this.#itemIndex = this.items.indexOf(item);
    this.#passageIndex = 0;
    this.#highlightPassages();
  }

  #highlightPassages() {
    for (const passage of this.responsePane.querySelectorAll(".highlighted")) {
      passage.classList.remove("highlighted", "current-passage");
    }
    for (const item of this.items) {
      item.classList.toggle("current", item === this.currentItem);
    }
    const passageNumbers = this.currentItem?.dataset.passages.split(" ").filter(Boolean) ?? [];
    const passages = passageNumbers.map((number) => this.responsePane.querySelector(`[data-passage="${number}"]`));
    for (const passage of passages) {
      passage.classList.add("highlighted");
    }
    const currentPassage = passages[this.#passageIndex % passages.length];
    if (!currentPassage) return;
    currentPassage.classList.add("current-passage");
    this.#scrollToPassage(currentPassage);
  }

  #scrollToPassage(passage) {
    const paneBounds = this.responsePane.getBoundingClientRect();
    const passageBounds = passage.getBoundingClientRect();
    if (passageBounds.top < paneBounds.top || passageBounds.bottom > paneBounds.bottom) {
      this.responsePane.scrollTop += passageBounds.top - paneBounds.top - paneBounds.height / 3;
    }
  }
}

/** Returns the value of the checked radio button of `item`, or undefined. */
function getChoice(item) {
  return item.querySelector("[type=radio]:checked")?.value;
}
