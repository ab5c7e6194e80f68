// The cards of the reviews assigned to the reviewer. The next card is shown before the site replies.
import { typesetMath } from "../site.js";
import { Card } from "./card.js";
import { postForm, RETRY_INTERVAL_MS, SignedOutError } from "./http.js";
import { Outbox } from "./outbox.js";
import { getDraftKey, storeValue } from "./storage.js";

const LEASE_RENEWAL_INTERVAL_MS = 60000;
const INACTIVITY_TIMEOUT_MS = 600000;
const REPLY_TIMEOUT_MS = 1500;

const container = document.querySelector("#review-queue");
const statusMessage = document.querySelector("#queue-message");
const unsentWarning = document.querySelector("#unsent-warning");
const emptyMessage = document.querySelector("#queue-empty");
const loadingMessage = document.querySelector("#queue-loading");

export class ReviewQueue {
  #cards = [];
  #lastActivityTime = Date.now();
  #undoStack = [];
  // The token of the request whose reply must arrive before the next card is shown, or null.
  #awaitedToken = null;
  #isExhausted = false;
  // The sequence number of the latest assignment request. Replies to earlier ones are ignored.
  #latestFetchNumber = 0;
  #outbox = new Outbox({
    onReply: (request, reply) => this.#handleReply(request, reply),
    onFailure: (error) => this.#handleFailure(error),
  });

  constructor() {
    for (const form of container.querySelectorAll(".task")) {
      const card = new Card(form);
      card.isPinned = true;
      this.#cards.push(card);
    }
  }

  /** The card that receives keys. It is undefined while a reply is awaited. */
  get currentCard() {
    return this.#awaitedToken ? undefined : this.#cards[0];
  }

  /** Sends the requests stored by earlier page loads, fetches the assigned reviews, and keeps their leases. */
  async start() {
    this.#render();
    await this.#outbox.flush();
    await this.#fetchAssignedReviews();
    setInterval(() => this.#renewLeases(), LEASE_RENEWAL_INTERVAL_MS);
  }

  recordActivity() {
    this.#lastActivityTime = Date.now();
  }

  /** Queues `action` ("submit", "skip" or "outside") for the current card, and shows the next card. */
  finishReview(action) {
    const card = this.currentCard;
    if (!card) return;
    if (action === "submit" && !card.validateForm()) return;
    const request = {
      review: card.reviewId,
      url: card.form.getAttribute("action"),
      stage: card.stage,
      action,
      fields: [...card.fields, ["action", action], ["seconds", card.recordActivity().toFixed(1)]],
      kept: card.fields,
      token: generateToken(),
    };
    this.#undoStack.push(request);
    this.#cards.shift();
    if (card.isPinned) removeReviewFromUrl();
    card.form.hidden = true;
    setTimeout(() => card.form.remove());
    statusMessage.textContent = "";
    if (action === "submit" && card.stage === "blind") this.#waitForReply(request);
    this.#render();
    this.#outbox.addRequest(request);
  }

  undoLastReview() {
    const lastRequest = this.#awaitedToken ? undefined : this.#undoStack.pop();
    if (!lastRequest) {
      statusMessage.textContent = "There is nothing to undo here. Earlier reviews are under My reviews.";
      return;
    }
    const request = { ...lastRequest, action: "undo", fields: [["action", "undo"]], token: generateToken() };
    this.#waitForReply(request);
    this.#render();
    this.#outbox.addRequest(request);
  }

  #renewLeases() {
    const isActive = Date.now() - this.#lastActivityTime < INACTIVITY_TIMEOUT_MS;
    if (isActive && !document.hidden) this.#fetchAssignedReviews();
  }

  // The reply to `request` may contain a card that must be shown first. After REPLY_TIMEOUT_MS the queue continues.
  #waitForReply(request) {
    this.#awaitedToken = request.token;
    setTimeout(() => {
      if (this.#awaitedToken === request.token) this.#stopWaiting();
    }, REPLY_TIMEOUT_MS);
  }

  #stopWaiting() {
    this.#awaitedToken = null;
    this.#render();
  }

  async #handleReply(request, reply) {
    statusMessage.textContent = reply.message;
    unsentWarning.hidden = this.#outbox.isEmpty;
    if (!reply.isRejected || reply.isNotFound) storeValue(getDraftKey(request.review, request.stage), null);
    const wasAwaited = this.#awaitedToken === request.token;
    if (reply.card) this.#addReturnedCard(request, reply, wasAwaited);
    if (wasAwaited) this.#awaitedToken = null;
    this.#render();
    await this.#fetchAssignedReviews();
  }

  // Adds the card in `reply`. Unless the reply was awaited, it goes behind the card that is on the screen.
  #addReturnedCard(request, reply, wasAwaited) {
    const index = wasAwaited || this.#cards.length === 0 ? 0 : 1;
    const card = this.#insertCard(reply.card, index);
    card.isPinned = true;
    if (card.stage === request.stage) card.restoreFields(request.kept);
    if (reply.isRejected) card.showError(reply.message);
    if (reply.isRejected || request.action === "submit") {
      this.#undoStack = this.#undoStack.filter(({ token }) => token !== request.token);
    }
  }

  #handleFailure(error) {
    const cause =
      error instanceof SignedOutError
        ? "You are signed out. Reload this page and sign in."
        : "The site is not responding.";
    const consequence = this.#outbox.isEmpty
      ? "Your choices are kept in this browser."
      : "What you submitted is kept in this browser, and will be sent when it can be.";
    unsentWarning.hidden = false;
    unsentWarning.textContent = `${cause} ${consequence}`;
    this.#stopWaiting();
  }

  // Renews the leases, and fetches the cards that the page lacks.
  async #fetchAssignedReviews() {
    this.#latestFetchNumber += 1;
    const fetchNumber = this.#latestFetchNumber;
    const lastFinishedRequest = this.#undoStack.at(-1);
    const fields = [
      ["queue", container.dataset.queue],
      ...this.#outbox.pendingRequests.map((request) => ["sent", request.review]),
      ...this.#cards.map((card) => ["have", card.reviewId]),
    ];
    let reply;
    try {
      reply = await postForm(container.dataset.assignUrl, fields);
    } catch (error) {
      this.#handleFailure(error);
      setTimeout(() => {
        if (fetchNumber === this.#latestFetchNumber) this.#fetchAssignedReviews();
      }, RETRY_INTERVAL_MS);
      return;
    }
    if (fetchNumber !== this.#latestFetchNumber) return;
    if (reply.isRejected) {
      statusMessage.textContent = reply.message;
      return;
    }
    unsentWarning.hidden = this.#outbox.isEmpty;
    const assignedReviews = reply.hand;
    const requestsSinceFetch = this.#undoStack.slice(this.#undoStack.indexOf(lastFinishedRequest) + 1);
    this.#removeUnassignedCards(assignedReviews);
    this.#addAssignedCards(assignedReviews, requestsSinceFetch);
    this.#isExhausted = assignedReviews.length === 0 && this.#outbox.isEmpty;
    this.#render();
  }

  // Keeps the pinned cards, and the card that is on the screen.
  #removeUnassignedCards(assignedReviews) {
    const assignedIds = new Set(assignedReviews.map(({ id }) => id));
    const hiddenCards = this.#cards.slice(this.#awaitedToken ? 0 : 1);
    for (const card of hiddenCards) {
      if (!assignedIds.has(card.reviewId) && !card.isPinned) this.#removeCard(card);
    }
  }

  // The site may still list a review that was finished while the fetch was in progress. Its card must not return.
  #addAssignedCards(assignedReviews, requestsSinceFetch) {
    const finishedRequests = [...requestsSinceFetch, ...this.#outbox.pendingRequests];
    const excludedIds = new Set([
      ...this.#cards.map((card) => card.reviewId),
      ...finishedRequests.map((request) => request.review),
    ]);
    for (const { id, card: cardHtml } of assignedReviews) {
      if (cardHtml && !excludedIds.has(id)) this.#insertCard(cardHtml, this.#cards.length);
    }
  }

  // Inserts a card for `html` at `index`, replacing any card of the same review.
  #insertCard(html, index) {
    container.insertAdjacentHTML("afterbegin", html);
    const card = new Card(container.firstElementChild);
    const replacedCards = this.#cards.filter(({ reviewId }) => reviewId === card.reviewId);
    for (const replacedCard of replacedCards) {
      this.#removeCard(replacedCard);
    }
    this.#cards.splice(index, 0, card);
    typesetMath();
    return card;
  }

  #removeCard(card) {
    this.#cards.splice(this.#cards.indexOf(card), 1);
    card.form.remove();
  }

  #render() {
    const currentCard = this.currentCard;
    for (const card of this.#cards) {
      if (card !== currentCard) card.form.hidden = true;
    }
    const hasCards = this.#cards.length > 0;
    emptyMessage.hidden = hasCards || !this.#isExhausted;
    loadingMessage.hidden = hasCards || this.#isExhausted;
    if (currentCard?.form.hidden) currentCard.show();
  }
}

function generateToken() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}

function removeReviewFromUrl() {
  history.replaceState(null, "", location.pathname + location.search.replace(/[?&]review=\d+/, ""));
}
