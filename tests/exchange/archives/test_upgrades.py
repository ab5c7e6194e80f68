"""Applying migration operations to archived rows."""

from datetime import timedelta

import pytest
from django.db import migrations, models
from django.db.migrations.state import ProjectState

from exchange.archives.migration_history import FORMAT_1_MIGRATIONS, get_latest_migrations
from exchange.archives.tables import get_backup_models
from exchange.archives.upgrades import ArchiveUpgrade, UnsupportedOperationError, build_archive_upgrade
from exchange.archives.zip_format import get_column_names
from workspace.db.migration_operations import DeleteRows, UpdateRows

ARCHIVED_TABLES = {
    "shop.author": (["id", "name", "born_at"], [[1, "Ada", "2000-01-01T00:00:00Z"], [2, None, "2001-01-01T00:00:00Z"]]),
    "shop.book": (["id", "author_id", "details"], [[5, 1, {"pages": 9}], [6, 2, {"pages": 7}]]),
    "shop.sale": (["id", "price"], [[1, 10], [2, 20]]),
    "shop.book_editors": (["id", "book_id", "author_id"], [[1, 5, 2]]),
    "shop.book_sequels": (["id", "from_book_id", "to_book_id"], [[1, 5, 6]]),
}


def build_archived_state():
    state = ProjectState()
    author_fields = [
        ("id", models.AutoField(primary_key=True)),
        ("name", models.TextField(null=True)),
        ("born_at", models.DateTimeField()),
        ("secret", models.TextField(default="")),
    ]
    book_fields = [
        ("id", models.AutoField(primary_key=True)),
        ("author", models.ForeignKey("shop.Author", models.CASCADE)),
        ("details", models.JSONField()),
        ("editors", models.ManyToManyField("shop.Author")),
        ("sequels", models.ManyToManyField("shop.Book")),
    ]
    migrations.CreateModel("Author", author_fields).state_forwards("shop", state)
    migrations.CreateModel("Book", book_fields).state_forwards("shop", state)
    sale_fields = [("id", models.AutoField(primary_key=True)), ("price", models.IntegerField())]
    migrations.CreateModel("Sale", sale_fields).state_forwards("shop", state)
    return state


def upgrade_tables(*operations):
    """Return the rows of `ARCHIVED_TABLES` after `operations`, as dicts by table label."""
    upgrade = ArchiveUpgrade(build_archived_state())
    for operation in operations:
        upgrade.apply_operation("shop", operation)
    tables = {}
    for label, table in upgrade.tables.items():
        archived_columns, rows = ARCHIVED_TABLES[table.archived_label]
        columns = table.get_columns(archived_columns)
        tables[label] = [dict(zip(columns, row, strict=True)) for row in table.upgrade_rows(archived_columns, rows)]
    return tables


def get_values(rows, column):
    return [row[column] for row in rows]


@pytest.mark.parametrize("applied_migrations", [FORMAT_1_MIGRATIONS, tuple(get_latest_migrations())])
def test_every_migration_can_be_applied_and_gives_the_current_columns(applied_migrations):
    tables = build_archive_upgrade(applied_migrations).tables
    for model in get_backup_models():
        # An archive has no table for a model that was created after it.
        table = tables.get(model._meta.label_lower)
        if table:
            assert set(table.get_columns(sorted(table.archived_columns))) == set(get_column_names(model)), model


def test_a_renamed_model_renames_its_many_to_many_tables():
    tables = upgrade_tables(migrations.RenameModel("Book", "Volume"))
    assert tables.keys() == {"shop.author", "shop.sale", "shop.volume", "shop.volume_editors", "shop.volume_sequels"}
    assert tables["shop.volume_editors"] == [{"id": 1, "volume_id": 5, "author_id": 2}]
    assert tables["shop.volume_sequels"] == [{"id": 1, "from_volume_id": 5, "to_volume_id": 6}]


def test_a_renamed_model_renames_the_many_to_many_columns_that_refer_to_it():
    tables = upgrade_tables(migrations.RenameModel("Author", "Writer"))
    assert tables["shop.book_editors"] == [{"id": 1, "book_id": 5, "writer_id": 2}]


def test_a_renamed_foreign_key_renames_its_id_column():
    tables = upgrade_tables(migrations.RenameField("Book", "author", "writer"))
    assert tables["shop.book"][0] == {"id": 5, "writer_id": 1, "details": {"pages": 9}}


def test_a_renamed_many_to_many_field_renames_its_table():
    tables = upgrade_tables(migrations.RenameField("Book", "editors", "reviewers"))
    assert tables["shop.book_reviewers"] == [{"id": 1, "book_id": 5, "author_id": 2}]


def test_an_added_field_has_the_migrations_default():
    operation = migrations.AddField("Book", "copies", models.IntegerField(default=3), preserve_default=False)
    assert get_values(upgrade_tables(operation)["shop.book"], "copies") == [3, 3]


def test_an_added_foreign_key_is_null():
    operation = migrations.AddField("Book", "translator", models.ForeignKey("shop.Author", models.CASCADE, null=True))
    assert get_values(upgrade_tables(operation)["shop.book"], "translator_id") == [None, None]


def test_a_field_that_is_removed_and_added_again_loses_its_values():
    tables = upgrade_tables(
        migrations.RemoveField("Author", "name"), migrations.AddField("Author", "name", models.TextField(default="?"))
    )
    assert get_values(tables["shop.author"], "name") == ["?", "?"]


def test_a_field_that_is_no_longer_nullable_gets_its_default():
    tables = upgrade_tables(migrations.AlterField("Author", "name", models.TextField(default="Anonymous")))
    assert get_values(tables["shop.author"], "name") == ["Ada", "Anonymous"]


def test_a_deleted_model_is_dropped_with_its_many_to_many_tables():
    assert upgrade_tables(migrations.DeleteModel("Book")).keys() == {"shop.author", "shop.sale"}


def test_an_update_changes_the_matching_rows_under_the_names_of_its_time():
    def double_pages(row):
        row["facts"] = {"pages": 2 * row["facts"]["pages"]}

    tables = upgrade_tables(
        migrations.RenameField("Book", "details", "facts"),
        UpdateRows("Book", double_pages, ["facts"], where={"author": 2}),
        migrations.RenameField("Book", "facts", "metadata"),
    )
    assert get_values(tables["shop.book"], "metadata") == [{"pages": 9}, {"pages": 14}]


def test_an_update_sees_python_values():
    def add_day(row):
        row["born_at"] += timedelta(days=1)

    tables = upgrade_tables(UpdateRows("Author", add_day, ["born_at"]))
    assert tables["shop.author"][0]["born_at"].isoformat() == "2000-01-02T00:00:00+00:00"


def test_an_update_of_an_omitted_column_does_not_add_it():
    def add_prefix(row):
        row["secret"] = "v2:" + row["secret"]

    tables = upgrade_tables(UpdateRows("Author", add_prefix, ["secret"]))
    assert "secret" not in tables["shop.author"][0]


def test_a_deletion_drops_the_matching_rows():
    tables = upgrade_tables(DeleteRows("shop.Sale", where={"price": 10}))
    assert get_values(tables["shop.sale"], "id") == [2]


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (migrations.RunPython(migrations.RunPython.noop), "RunPython"),
        (migrations.RunSQL("DELETE FROM shop_book"), "RunSQL"),
        (DeleteRows("Sale", where={"id__in": [1]}), "id__in"),
        (DeleteRows("Author"), "cannot cascade"),
        (DeleteRows("Book"), "cannot cascade"),
    ],
)
def test_an_operation_that_needs_a_database_is_unsupported(operation, message):
    with pytest.raises(UnsupportedOperationError, match=message):
        upgrade_tables(operation)
