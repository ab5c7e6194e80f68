"""Turns every failure of an API route into a response of the form `{"detail": MESSAGE}`."""

from collections.abc import Iterator
from typing import Any, TypeVar

import pydantic
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, QuerySet
from django.http import Http404
from rest_framework import exceptions, views
from rest_framework.response import Response
from rest_framework.settings import api_settings

from apter.errors import InvalidInputError, describe_validation_error, format_field_error

INVALID_TOKEN_MESSAGE = "Send a valid token, as `Authorization: Bearer TOKEN`."

ModelT = TypeVar("ModelT", bound=Model)


def find_object(queryset: QuerySet[ModelT], **lookup: int | str) -> ModelT:
    """Return the row of `queryset` that matches `lookup`, or raise a 404 error that names the resource and its ID."""
    try:
        return queryset.get(**lookup)
    except ObjectDoesNotExist:
        identifier = " ".join(str(value) for value in lookup.values())
        raise exceptions.NotFound(f"Not found: {queryset.model._meta.verbose_name} {identifier}.") from None


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return the response for `error`, or None if it is unexpected and Django should answer with status 500."""
    if isinstance(error, InvalidInputError):
        error = exceptions.ParseError(str(error))
    elif isinstance(error, pydantic.ValidationError):
        error = exceptions.ParseError(describe_validation_error(error))
    elif isinstance(error, exceptions.ValidationError):
        error = exceptions.ParseError(next(_iter_field_errors(error.detail, [])))
    elif isinstance(error, exceptions.NotAuthenticated | exceptions.AuthenticationFailed):
        error.detail = exceptions.ErrorDetail(INVALID_TOKEN_MESSAGE)
    elif isinstance(error, Http404):
        error = exceptions.NotFound(f"Not found: {context['request'].path}.")
    return views.exception_handler(error, context)


def _iter_field_errors(detail: Any, field_path: list[int | str]) -> Iterator[str]:
    """Yield each message in a serializer's nested `detail` as `field.path: message`."""
    if isinstance(detail, str):
        yield format_field_error(field_path, detail)
        return
    children = detail.items() if isinstance(detail, dict) else enumerate(detail)
    for key, child in children:
        is_message_list = isinstance(detail, list) and isinstance(child, str)
        if is_message_list or key == api_settings.NON_FIELD_ERRORS_KEY:
            yield from _iter_field_errors(child, field_path)
        else:
            yield from _iter_field_errors(child, [*field_path, key])
