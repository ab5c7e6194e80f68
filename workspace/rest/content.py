"""Reads and writes the API's JSON."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

from pydantic_core import from_json, to_json
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from apter.text import replace_nul_escapes


class JsonParser(BaseParser):
    """Parses strict JSON, and replaces the NUL characters that PostgreSQL cannot store."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        assert parser_context is not None
        # Unlike `stream`, Django's `body` enforces DATA_UPLOAD_MAX_MEMORY_SIZE.
        body = parser_context["request"].body
        try:
            return from_json(replace_nul_escapes(body.decode()), allow_inf_nan=False)
        except ValueError as error:
            raise ParseError(f"The request body is not valid JSON: {error}") from None


class JsonRenderer(BaseRenderer):
    """Renders plain data and pydantic records alike."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        return b"" if data is None else to_json(data)


class SingleFormatNegotiation(BaseContentNegotiation):
    """Uses a view's first parser and renderer whatever the headers say, so that `curl -d` works without any."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
