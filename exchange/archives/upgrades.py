"""Derives from the Django migrations how to read an archive that an earlier release wrote."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from django.db import migrations
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState
from django.db.migrations.utils import get_references, resolve_relation
from django.db.models import Field, ManyToManyField

from exchange.archives.migration_history import MigrationKey, build_migration_state, get_pending_migrations
from exchange.archives.table_upgrade import Column, TableUpgrade, build_column, get_default_value
from workspace.db.migration_operations import DeleteRows, Row, UpdateRows

OPERATIONS_WITHOUT_ROW_CHANGES = (
    migrations.AddConstraint,
    migrations.AddIndex,
    migrations.AlterModelManagers,
    migrations.AlterModelOptions,
    migrations.AlterModelTable,
    migrations.AlterUniqueTogether,
    migrations.CreateModel,
    migrations.RemoveConstraint,
    migrations.RemoveIndex,
    migrations.RenameIndex,
)


class UnsupportedOperationError(Exception):
    """A migration has an operation that cannot be applied to an archive."""


class FieldKey(NamedTuple):
    app_label: str
    model_name: str
    field_name: str


class JoinTable(NamedTuple):
    """The table that Django creates for a many-to-many field."""

    label: str
    source_column: str
    target_column: str


@lru_cache(maxsize=8)
def build_archive_upgrade(applied_migrations: tuple[MigrationKey, ...]) -> "ArchiveUpgrade":
    """Apply every migration that follows `applied_migrations` to the tables as they were then."""
    upgrade = ArchiveUpgrade(build_migration_state(applied_migrations))
    for migration in get_pending_migrations(applied_migrations):
        for operation in migration.operations:
            upgrade.apply_operation(migration.app_label, operation)
    return upgrade


class ArchiveUpgrade:
    """Follows each table of a migration state through later operations.

    `archived_tables` has every table of that state, by the label that it had then. `tables` has those that still
    exist, by their current label. A label is the lower-case `app_label.model`.
    """

    def __init__(self, state: ProjectState) -> None:
        self._state = state
        self.archived_tables = {
            label: TableUpgrade(label, columns) for label, columns in _get_columns_by_label(state).items()
        }
        self.tables = dict(self.archived_tables)

    def apply_operation(self, app_label: str, operation: Operation) -> None:
        """Record what `operation`, from a migration of `app_label`, does to archived rows."""
        if isinstance(operation, OPERATIONS_WITHOUT_ROW_CHANGES):
            operation.state_forwards(app_label, self._state)
            return
        old_join_tables = _get_join_tables(self._state)
        self._change_model_table(app_label, operation)
        operation.state_forwards(app_label, self._state)
        new_join_tables = _get_join_tables(self._state)
        for field_key, old_join_table in old_join_tables.items():
            new_field_key = _rename_field_key(field_key, app_label, operation)
            self._change_join_table(old_join_table, new_join_tables.get(new_field_key))

    def _change_model_table(self, app_label: str, operation: Operation) -> None:
        match operation:
            case migrations.RenameModel():
                self._rename_table(f"{app_label}.{operation.old_name_lower}", f"{app_label}.{operation.new_name_lower}")
            case migrations.DeleteModel():
                self.tables.pop(f"{app_label}.{operation.name_lower}", None)
            case migrations.AddField() | migrations.AlterField() | migrations.RemoveField() | migrations.RenameField():
                self._change_column(f"{app_label}.{operation.model_name_lower}", operation)
            case UpdateRows() | DeleteRows():
                self._change_rows(operation.get_model_label(app_label), operation)
            case _:
                raise UnsupportedOperationError(
                    f"A migration of {app_label} has the operation {type(operation).__name__}, which cannot be applied "
                    "to an archive. Change rows with the operations in workspace.db.migration_operations."
                )

    def _rename_table(self, old_label: str, new_label: str) -> None:
        if old_label in self.tables:
            self.tables[new_label] = self.tables.pop(old_label)

    def _change_join_table(self, old_table: JoinTable, new_table: JoinTable | None) -> None:
        """Rename the archived `old_table` and its columns to those of `new_table`, or drop it if that is None."""
        table = self.tables.pop(old_table.label, None)
        if table and new_table:
            table.rename_columns(
                {old_table.source_column: new_table.source_column, old_table.target_column: new_table.target_column}
            )
            self.tables[new_table.label] = table

    def _change_column(
        self,
        label: str,
        operation: migrations.AddField | migrations.AlterField | migrations.RemoveField | migrations.RenameField,
    ) -> None:
        table = self.tables.get(label)
        if isinstance(operation, migrations.AddField):
            field = operation.field
        else:
            field = self._get_fields(label)[operation.name]
        if table is None or field.many_to_many:
            return
        column = build_column(operation.name, field)
        match operation:
            case migrations.AddField():
                table.add_column(column.name, get_default_value(field))
            case migrations.RemoveField():
                table.remove_column(column.name)
            case migrations.RenameField():
                table.rename_columns({column.name: build_column(operation.new_name, field).name})
            case migrations.AlterField():
                new_column = build_column(operation.name, operation.field)
                table.rename_columns({column.name: new_column.name})
                if field.null and not operation.field.null and operation.field.has_default():
                    table.replace_nulls(new_column.name, get_default_value(operation.field))

    def _change_rows(self, label: str, operation: UpdateRows | DeleteRows) -> None:
        """Add a step that updates or deletes the matching rows of the table `label`."""
        if isinstance(operation, DeleteRows) and _is_referenced(self._state, label):
            raise UnsupportedOperationError(
                f"A migration deletes rows of {label}, which other rows refer to. In an archive, that cannot cascade."
            )
        updated_names = operation.fields if isinstance(operation, UpdateRows) else []
        columns = self._resolve_columns(label, [*operation.where, *updated_names])

        def apply_to_row(row: Row) -> bool:
            if not operation.is_match(row):
                return True
            if isinstance(operation, DeleteRows):
                return False
            values = {name: row[name] for name in updated_names}
            operation.update(values)
            row.update(values)
            return True

        if label in self.tables:
            self.tables[label].add_row_step(columns, apply_to_row)

    def _resolve_columns(self, label: str, names: Iterable[str]) -> dict[str, Column]:
        """Return the column for each of `names`, which can be a field's name or its column's."""
        known_columns = {}
        for field_name, field in self._get_fields(label).items():
            if not field.many_to_many:
                column = build_column(field_name, field)
                known_columns[field_name] = column
                known_columns[column.name] = column
        columns = {}
        for name in names:
            if name not in known_columns:
                raise UnsupportedOperationError(f"A row operation uses {name}, which is not a column of {label}.")
            columns[name] = known_columns[name]
        return columns

    def _get_fields(self, label: str) -> dict[str, Field]:
        app_label, model_name = label.split(".")
        return self._state.models[app_label, model_name].fields


def _get_columns_by_label(state: ProjectState) -> dict[str, list[str]]:
    columns_by_label = {}
    for (app_label, model_name), model in state.models.items():
        columns_by_label[f"{app_label}.{model_name}"] = [
            build_column(name, field).name for name, field in model.fields.items() if not field.many_to_many
        ]
    for join_table in _get_join_tables(state).values():
        columns_by_label[join_table.label] = ["id", join_table.source_column, join_table.target_column]
    return columns_by_label


def _is_referenced(state: ProjectState, label: str) -> bool:
    """Return whether any table of `state` has a foreign key to the table `label`."""
    app_label, model_name = label.split(".")
    has_join_table = any(field.many_to_many for field in state.models[app_label, model_name].fields.values())
    return has_join_table or any(get_references(state, (app_label, model_name)))


def _get_join_tables(state: ProjectState) -> dict[FieldKey, JoinTable]:
    """Return the table of each many-to-many field in `state` that has no explicit through model."""
    join_tables = {}
    for (app_label, model_name), model in state.models.items():
        for field_name, field in model.fields.items():
            if not isinstance(field, ManyToManyField) or field.remote_field.through:
                continue
            _, target_name = resolve_relation(field.remote_field.model, app_label, model_name)
            label = f"{app_label}.{model_name}_{field_name}".lower()
            if target_name == model_name:
                join_table = JoinTable(label, f"from_{model_name}_id", f"to_{model_name}_id")
            else:
                join_table = JoinTable(label, f"{model_name}_id", f"{target_name}_id")
            join_tables[FieldKey(app_label, model_name, field_name)] = join_table
    return join_tables


def _rename_field_key(key: FieldKey, app_label: str, operation: Operation) -> FieldKey:
    """Return the key that a field has after `operation`, from a migration of `app_label`."""
    if key.app_label != app_label:
        return key
    if isinstance(operation, migrations.RenameModel) and key.model_name == operation.old_name_lower:
        return key._replace(model_name=operation.new_name_lower)
    if isinstance(operation, migrations.RenameField):
        renamed_key = FieldKey(app_label, operation.model_name_lower, operation.old_name)
        return key._replace(field_name=operation.new_name) if key == renamed_key else key
    return key
