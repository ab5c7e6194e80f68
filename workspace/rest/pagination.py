"""Splits a list into pages by ascending ID, so that a page costs the same wherever it is in the list."""

from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workspace.db.queries import fetch_value_rows
from workspace.rest.serializers import IdField

DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1_000


class PageParametersSerializer(serializers.Serializer[None]):
    after = IdField(default=0, help_text="The previous page's `next`.")
    limit = serializers.IntegerField(default=DEFAULT_PAGE_SIZE, min_value=1, max_value=MAX_PAGE_SIZE)


class IdPagination(BasePagination):
    next_id: int | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: APIView | None = None) -> list[Any]:
        """Return the model objects on the page that `request` asks for."""
        return self._fetch_page(queryset, request, fetch_rows=list, get_row_id=attrgetter("id"))

    def paginate_values(self, queryset: QuerySet[Any], request: Request, lookups: Sequence[str]) -> list[Any]:
        """Return the values of `lookups`, of which the first is "id", for each row on the requested page."""
        return self._fetch_page(
            queryset, request, fetch_rows=lambda rows: fetch_value_rows(rows, *lookups), get_row_id=itemgetter(0)
        )

    def _fetch_page(
        self,
        queryset: QuerySet[Any],
        request: Request,
        fetch_rows: Callable[[QuerySet[Any]], list[Any]],
        get_row_id: Callable[[Any], int],
    ) -> list[Any]:
        parameters = PageParametersSerializer(data=request.query_params)
        parameters.is_valid(raise_exception=True)
        limit = parameters.validated_data["limit"]
        following_rows = queryset.filter(id__gt=parameters.validated_data["after"]).order_by("id")
        # One extra row shows whether another page follows.
        rows = fetch_rows(following_rows[: limit + 1])
        if len(rows) > limit:
            self.next_id = get_row_id(rows[limit - 1])
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next_id})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        next_schema = {"type": ["integer", "null"], "description": "Null on the last page."}
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": next_schema},
        }
