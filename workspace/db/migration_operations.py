"""Migration operations that change stored rows. The archive reader applies the same ones to old files."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState
from django.db.models import QuerySet

ROWS_PER_BATCH = 200

Row = dict[str, Any]


def rename_keys(record: dict[str, Any], new_names: Mapping[str, str]) -> dict[str, Any]:
    """Return a copy of `record` in which each key that is in `new_names` is replaced by its new name."""
    return {new_names.get(key, key): value for key, value in record.items()}


class RowOperation(Operation):
    """An operation on the rows of one table, which leaves the schema unchanged.

    `model_name` is a model of the migration's app, or `app_label.Model`. `where` maps column names to the values that a
    row must have.
    """

    reversible = False
    reduces_to_sql = False

    def __init__(self, model_name: str, where: Mapping[str, Any] | None = None) -> None:
        self.model_name = model_name
        self.where = dict(where or {})

    def get_model_label(self, app_label: str) -> str:
        """Return the lower-case `app_label.model` of the table, for a migration of `app_label`."""
        label = self.model_name if "." in self.model_name else f"{app_label}.{self.model_name}"
        return label.lower()

    def is_match(self, row: Row) -> bool:
        return all(row.get(column) == value for column, value in self.where.items())

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        pass

    def get_matching_rows(self, app_label: str, database_alias: str, state: ProjectState) -> QuerySet[Any]:
        model = state.apps.get_model(self.get_model_label(app_label))
        return model._base_manager.using(database_alias).filter(**self.where)


class UpdateRows(RowOperation):
    """Call `update` on a dict of each matching row's `fields`, and store the values that it changes in place."""

    def __init__(
        self,
        model_name: str,
        update: Callable[[Row], None],
        fields: Sequence[str],
        where: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(model_name, where)
        self.update = update
        self.fields = list(fields)

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        rows = self.get_matching_rows(app_label, schema_editor.connection.alias, from_state)
        last_id = 0
        while batch := list(rows.filter(id__gt=last_id).order_by("id").values("id", *self.fields)[:ROWS_PER_BATCH]):
            for row in batch:
                last_id = row.pop("id")
                original_row = deepcopy(row)
                self.update(row)
                if row != original_row:
                    rows.filter(id=last_id).update(**row)

    def describe(self) -> str:
        return f"Update {', '.join(self.fields)} in rows of {self.model_name}"


class DeleteRows(RowOperation):
    """Delete each matching row."""

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        self.get_matching_rows(app_label, schema_editor.connection.alias, from_state).delete()

    def describe(self) -> str:
        return f"Delete rows of {self.model_name}"
