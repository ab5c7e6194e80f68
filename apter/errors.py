"""The library's exceptions, and the formatting of validation errors."""

from collections.abc import Iterable

from pydantic import ValidationError


class ApterError(Exception):
    """An error whose message can be shown to the user."""


class InvalidInputError(ApterError):
    """A file, a form or a request is invalid."""


class ModelError(ApterError):
    """A model cannot be used at all, so the job that needs it stops."""


class BudgetExceededError(ApterError):
    """Another model call could cost more than the remaining budget."""


def describe_validation_error(error: ValidationError) -> str:
    """Format the first failure in a pydantic `error` as `field: cause`."""
    first_error = error.errors(include_url=False)[0]
    return format_field_error(first_error["loc"], first_error["msg"])


def format_field_error(field_path: Iterable[int | str], message: str) -> str:
    """Prefix a pydantic `message` with its `field_path`, as in `rubric[0].weight: a weight cannot be 0`."""
    segments = [f"[{segment}]" if isinstance(segment, int) else f".{segment}" for segment in field_path]
    field_name = "".join(segments).lstrip(".")
    cause = message.removeprefix("Value error, ")
    return f"{field_name}: {cause}" if field_name else cause
