"""Iteration over querysets and other iterables in lists of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from django.db.models import Model, QuerySet

BATCH_SIZE = 500

Row = TypeVar("Row", bound=Model)
T = TypeVar("T")


def iter_batches(rows: QuerySet[Row]) -> Iterator[list[Row]]:
    """Yield `rows` in lists of at most `BATCH_SIZE`, by ascending primary key.

    Each batch is one query and no cursor stays open, so the caller can write between batches.
    """
    last_id = 0
    while batch := list(rows.filter(pk__gt=last_id).order_by("pk")[:BATCH_SIZE]):
        yield batch
        last_id = batch[-1].pk


def iter_chunks(values: Iterable[T], size: int = BATCH_SIZE) -> Iterator[list[T]]:
    """Yield `values` in order, in lists of at most `size`."""
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk
