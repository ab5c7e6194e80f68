"""Detection of prompts that a server truncated without reporting it.

Ollama truncates a long prompt to its context length, or to half of it, and the only evidence is the token count in its
response. All truncated prompts get the same count, so a prompt is complete if a longer one gets a different count.
"""

import threading
from collections.abc import Callable

MIN_CHECKED_BYTES = 2_000
MIN_CONTEXT_LENGTH = 128
CONTEXT_LENGTH_UNIT = 1024
FILLER_WORD = " lorem"
MIN_FILLER_WORDS = 32
TOKEN_TOLERANCE = 4


class TruncationDetector:
    """Checks a server's prompts for truncation, and remembers the largest known to be complete to avoid calls."""

    def __init__(self) -> None:
        self._max_complete_bytes = 0
        self._max_complete_tokens = 0
        self._truncated_token_counts: set[int] = set()
        self._lock = threading.Lock()

    def is_truncated(self, byte_count: int, token_count: int, count_with_filler: Callable[[str], int | None]) -> bool:
        """Return whether a prompt of `byte_count` bytes, for which the server reported `token_count`, was truncated.

        `count_with_filler(filler)` resends the prompt with `filler` appended, and returns the reported token count, or
        None if the server rejects the request.
        """
        if not self._needs_check(byte_count, token_count):
            return False
        with self._lock:
            # Another thread may have verified a longer prompt while this one waited for the lock.
            if not self._needs_check(byte_count, token_count):
                return False
            word_count = max(MIN_FILLER_WORDS, token_count // 8)
            filler = FILLER_WORD * word_count
            padded_token_count = count_with_filler(filler)
            if padded_token_count is not None and abs(padded_token_count - token_count) <= TOKEN_TOLERANCE:
                self._truncated_token_counts.add(token_count)
                return True
            if padded_token_count is not None and padded_token_count >= token_count + word_count:
                self._record_complete_prompt(byte_count + len(filler), padded_token_count)
            else:
                self._record_complete_prompt(byte_count, token_count)
            return False

    def _record_complete_prompt(self, byte_count: int, token_count: int) -> None:
        self._max_complete_bytes = max(self._max_complete_bytes, byte_count)
        self._max_complete_tokens = max(self._max_complete_tokens, token_count)

    def _needs_check(self, byte_count: int, token_count: int) -> bool:
        """Return whether the prompt is longer than any known to be complete, or `token_count` resembles a limit."""
        if byte_count < MIN_CHECKED_BYTES or token_count < MIN_CONTEXT_LENGTH:
            return False
        is_longest = byte_count > self._max_complete_bytes or token_count > self._max_complete_tokens
        distance_to_multiple = min(token_count % CONTEXT_LENGTH_UNIT, -token_count % CONTEXT_LENGTH_UNIT)
        return is_longest or distance_to_multiple <= TOKEN_TOLERANCE or token_count in self._truncated_token_counts
