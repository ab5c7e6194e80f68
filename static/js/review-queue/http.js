// Form posts from the review page to the site.

export const RETRY_INTERVAL_MS = 3000;
const REQUEST_TIMEOUT_MS = 20000;
const csrfToken = document.querySelector("#review-queue").dataset.csrf;

export class SignedOutError extends Error {}

/**
 * Posts `fields`, a list of [name, value] pairs, to `url`. Returns the JSON reply, with `isRejected` set for
 * status 400 and 404 and `isNotFound` for 404. Throws on any other failure, so that the caller can retry.
 */
export async function postForm(url, fields) {
  const response = await fetch(url, {
    method: "POST",
    headers: { "X-CSRFToken": csrfToken, "HX-Request": "true" },
    body: new URLSearchParams(fields),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  if (response.status === 404) {
    return { isRejected: true, isNotFound: true, message: "That task no longer exists." };
  }
  if (response.status === 403) {
    throw new SignedOutError(`POST ${url} returned status 403.`);
  }
  if (!response.ok && response.status !== 400) {
    throw new Error(`POST ${url} returned status ${response.status}.`);
  }
  return { isRejected: !response.ok, ...(await response.json()) };
}
