"""Pagination of lists by the query parameter `page`."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from workspace.db.postgresql import disable_sort_plans
from workspace.web.access import MemberRequest

PAGE_SIZE = 50
MAX_PAGE_NUMBER_DIGITS = 9


def paginate(request: HttpRequest, rows: QuerySet[Any, Any] | Sequence[Any]) -> Page[Any]:
    """Return the page of `rows` that `request` asks for."""
    return _CountedPaginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def paginate_large_list(request: MemberRequest, rows: QuerySet[Any, Any]) -> Page[Any]:
    """Return the page of `rows` that `request` asks for, without counting the rows if the project is large.

    Use this for a list that grows with the project, where counting takes longer than rendering a page.
    """
    if not request.project.is_large:
        return paginate(request, rows)
    return _UncountedPaginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


class _CountedPaginator(Paginator):
    is_uncounted = False


class _UncountedPaginator(Paginator):
    """A paginator that knows only whether another page follows. Its `count` is a lower bound."""

    is_uncounted = True

    def get_page(self, number: int | float | str | None) -> Page[Any]:
        page_number = _parse_page_number(str(number))
        start_index = (page_number - 1) * PAGE_SIZE
        # The additional row shows whether there is a next page.
        with disable_sort_plans():
            rows = list(self.object_list[start_index : start_index + PAGE_SIZE + 1])
        # Fill the cached property `count`, so that it never runs its query.
        vars(self)["count"] = start_index + len(rows)
        return Page(rows[:PAGE_SIZE], page_number, self)


def _parse_page_number(text: str) -> int:
    """Return the positive number in `text`, or 1 if it has none or the number is too large."""
    digits = text.lstrip("0")
    if digits.isdecimal() and len(digits) <= MAX_PAGE_NUMBER_DIGITS:
        return max(1, int(digits))
    return 1
