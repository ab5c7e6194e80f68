"""The error that an inconclusive comparison raises."""


class UndecidedAnswerError(Exception):
    """An answer is neither certainly correct nor certainly incorrect. The message gives the cause."""
