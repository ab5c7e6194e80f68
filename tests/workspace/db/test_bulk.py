"""Bulk inserts."""

from workspace.db.bulk import create_objects, insert_rows
from workspace.models import Connection


def test_insert_returns_ids_in_order_and_fills_in_defaults(project):
    rows = [(project.id, "a", {"revision": "1"}), (project.id, "b", {})]
    ids = insert_rows(Connection, ["project_id", "name", "capabilities"], rows)
    assert list(project.connections.values_list("id", "name", "capabilities", "concurrency")) == [
        (ids[0], "a", {"revision": "1"}, 8),
        (ids[1], "b", {}, 8),
    ]


def test_existing_row_changes_only_in_its_update_fields(project):
    connection = project.connections.create(name="a", model="old", version="old")
    ids = insert_rows(
        Connection,
        ["project_id", "name", "model", "version"],
        [(project.id, "a", "new", "new")],
        unique_fields=["project_id", "name"],
        update_fields=["model"],
    )
    assert ids == [connection.id]
    assert project.connections.values("model", "version").get() == {"model": "new", "version": "old"}


def test_created_objects_get_their_ids(project):
    connections = [Connection(project=project, name=name) for name in ("a", "b")]
    create_objects(connections)
    assert connections == list(project.connections.all())
