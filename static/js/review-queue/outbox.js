// The reviewer's requests, stored in the browser until the site replies. The site ignores a repeated token.
import { postForm, RETRY_INTERVAL_MS } from "./http.js";
import { loadValue, storeValue } from "./storage.js";

const STORAGE_KEY = "outbox";

/**
 * The stored format of a request. Browsers hold requests across upgrades of the site, so these names are fixed.
 * @typedef {object} PendingRequest
 * @property {number} review The ID of the review.
 * @property {string} url
 * @property {string} stage The review's stage when the request was made.
 * @property {"submit" | "skip" | "outside" | "undo"} action
 * @property {[string, string][]} fields The form fields to post.
 * @property {[string, string][]} kept The form fields to restore if the site returns the card.
 * @property {string} token The idempotency token.
 */

export class Outbox {
  #onReply;
  #onFailure;
  #activeFlush = null;

  /** `onReply(request, reply)` is called once for each request, and `onFailure(error)` for each failed attempt. */
  constructor({ onReply, onFailure }) {
    this.#onReply = onReply;
    this.#onFailure = onFailure;
    setInterval(() => this.flush(), RETRY_INTERVAL_MS);
    addEventListener("online", () => this.flush());
  }

  /** @returns {PendingRequest[]} */
  get pendingRequests() {
    return loadValue(STORAGE_KEY) ?? [];
  }

  get isEmpty() {
    return this.pendingRequests.length === 0;
  }

  addRequest(request) {
    storeValue(STORAGE_KEY, [...this.pendingRequests, request]);
    return this.flush();
  }

  /** Sends the pending requests. Concurrent calls share one promise. */
  flush() {
    this.#activeFlush ??= this.#sendRequests().finally(() => {
      this.#activeFlush = null;
    });
    return this.#activeFlush;
  }

  // The requests of one review are sent in order. A request that fails does not block the other reviews.
  async #sendRequests() {
    const blockedReviewIds = new Set();
    while (true) {
      const request = this.pendingRequests.find(({ review }) => !blockedReviewIds.has(review));
      if (!request) return;
      let reply;
      try {
        reply = await postForm(request.url, [...request.fields, ["token", request.token]]);
      } catch (error) {
        blockedReviewIds.add(request.review);
        this.#onFailure(error);
        continue;
      }
      const remainingRequests = this.pendingRequests.filter(({ token }) => token !== request.token);
      storeValue(STORAGE_KEY, remainingRequests);
      this.#onReply(request, reply);
    }
  }
}
