"""The changes that turn the archived rows of one table into rows of its current model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from django.db.models import Field
from django.utils import timezone

from workspace.db.migration_operations import Row

RowStep = Callable[[Row], bool]
"""Edits a row in place, and returns whether to keep it."""


class Column(NamedTuple):
    """A field of a migration's model, with the name under which an archive stores it."""

    name: str
    field: Field


def build_column(field_name: str, field: Field) -> Column:
    return Column(f"{field_name}_id" if field.is_relation else field_name, field)


def get_default_value(field: Field) -> Any:
    """Return the value that existing rows get when a migration adds `field`."""
    if getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False):
        return timezone.now()
    # A foreign key's own method needs the related model class, which a migration's field does not have.
    return Field.get_default(field)


class TableUpgrade:
    """Collects the changes to one table, and applies them to its archived rows.

    During an upgrade, a row is a dict. A value's key in it never changes, so a rename costs nothing for each row.
    """

    def __init__(self, archived_label: str, archived_columns: Sequence[str]) -> None:
        self.archived_label = archived_label
        self.archived_columns = frozenset(archived_columns)
        self._keys_by_column = {column: column for column in archived_columns}
        self._steps: list[RowStep] = []

    def rename_columns(self, new_names: Mapping[str, str]) -> None:
        self._keys_by_column = {new_names.get(column, column): key for column, key in self._keys_by_column.items()}

    def remove_column(self, column: str) -> None:
        del self._keys_by_column[column]

    def add_column(self, column: str, value: Any) -> None:
        """Add `column`, with `value` in every row."""
        # The suffix distinguishes it from a removed or renamed column that had the same name.
        self._keys_by_column[column] = f"{column}@{len(self._steps)}"
        self.replace_nulls(column, value)

    def replace_nulls(self, column: str, value: Any) -> None:
        key = self._keys_by_column[column]

        def set_value(row: Row) -> bool:
            if row.get(key) is None:
                row[key] = deepcopy(value)
            return True

        self._steps.append(set_value)

    def add_row_step(self, columns: Mapping[str, Column], step: RowStep) -> None:
        """Run `step` for each row, on a dict with the same keys as `columns` and the values of those columns.

        A column that the archive omits, such as a secret, appears to `step` with its default value.
        """
        keys = {name: self._keys_by_column[column.name] for name, column in columns.items()}

        def run_step(row: Row) -> bool:
            values = {name: _read_value(row, keys[name], column.field) for name, column in columns.items()}
            is_kept = step(values)
            for name, key in keys.items():
                row[key] = values[name]
            return is_kept

        self._steps.append(run_step)

    def get_columns(self, archived_columns: Sequence[str]) -> list[str]:
        """Return the current names of the columns that `upgrade_rows` yields for `archived_columns`."""
        columns_by_key = {key: column for column, key in self._keys_by_column.items()}
        return [columns_by_key[key] for key in self._get_output_keys(archived_columns)]

    def upgrade_rows(self, archived_columns: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
        output_keys = self._get_output_keys(archived_columns)
        if not self._steps and output_keys == list(archived_columns):
            yield from rows
            return
        for values in rows:
            row = dict(zip(archived_columns, values, strict=True))
            if all(step(row) for step in self._steps):
                yield [row[key] for key in output_keys]

    def _get_output_keys(self, archived_columns: Sequence[str]) -> list[str]:
        current_keys = list(self._keys_by_column.values())
        kept_keys = [key for key in archived_columns if key in current_keys]
        added_keys = [key for key in current_keys if key not in self.archived_columns]
        return kept_keys + added_keys


def _read_value(row: Row, key: str, field: Field) -> Any:
    """Return `row[key]` as the database would give it to a migration, such as a datetime for its ISO text."""
    if key not in row:
        return get_default_value(field)
    return row[key] if field.is_relation else field.to_python(row[key])
