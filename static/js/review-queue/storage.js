// JSON values in the browser's local storage, under a prefix for the user and the project.
// The keys and the values outlive an upgrade of the site, so a change to either must still read what is stored.

const keyPrefix = `apter-${document.querySelector("#review-queue").dataset.owner}-`;
// Holds the values that local storage rejected, because it is full or disabled.
const memoryFallback = new Map();

/** Returns the value stored under `key`, or null if there is none or it cannot be read. */
export function loadValue(key) {
  try {
    return JSON.parse(memoryFallback.get(key) ?? localStorage.getItem(keyPrefix + key));
  } catch {
    return null;
  }
}

/** Stores `value` under `key`. A null `value` deletes the key. */
export function storeValue(key, value) {
  try {
    memoryFallback.delete(key);
    if (value) {
      localStorage.setItem(keyPrefix + key, JSON.stringify(value));
    } else {
      localStorage.removeItem(keyPrefix + key);
    }
  } catch {
    memoryFallback.set(key, JSON.stringify(value));
  }
}

/** Returns the key of the unsubmitted form fields of review `reviewId` at `stage`. */
export function getDraftKey(reviewId, stage) {
  return `draft-${reviewId}-${stage}`;
}
