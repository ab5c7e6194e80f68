"""Settings for PostgreSQL's query planner. They do nothing on SQLite."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection as default_connection
from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper


def configure_query_planner(connection: BaseDatabaseWrapper, **kwargs: object) -> None:
    """Configure a new `connection` for short queries. Receives the `connection_created` signal.

    JIT compilation and the start of parallel workers cost more than most of our queries take.
    """
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off; SET random_page_cost = 1.1; SET parallel_setup_cost = 20000")


@contextmanager
def disable_sort_plans() -> Iterator[None]:
    """Make the queries in the block read rows in index order, for fetching the first few rows of many.

    The planner overestimates the selectivity of our filters, and would otherwise sort every matching row.
    """
    if default_connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), default_connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off")
        yield
        cursor.execute("RESET enable_sort")
