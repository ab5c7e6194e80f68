"""The archives that the reader refuses."""

import pytest

from apter.errors import InvalidInputError
from exchange.archives.tables import PROJECT_ARCHIVE_KIND, get_project_lookups
from exchange.archives.zip_format import FORMAT_VERSION, open_archive_reader
from tests.support.archives import build_backup, build_project_archive, copy_archive
from tests.support.format_1 import FIXTURE_DIRECTORY
from workspace.models import User


@pytest.fixture(params=["current", "format 1"])
def archive(request):
    if request.param == "current":
        return build_project_archive(request.getfixturevalue("project"))
    return FIXTURE_DIRECTORY / "project_archive.zip"


def assert_refused(file, message):
    models = [User, *get_project_lookups()]
    with pytest.raises(InvalidInputError, match=message), open_archive_reader(file, PROJECT_ARCHIVE_KIND, models):
        pass


def test_an_unknown_table_is_refused(archive):
    file = copy_archive(archive, lambda manifest: manifest["columns"].update({"rubrics.appendix": ["id"]}))
    assert_refused(file, "the table rubrics.appendix")


def test_an_unknown_column_is_refused(archive):
    file = copy_archive(archive, lambda manifest: manifest["columns"]["rubrics.query"].append("difficulty"))
    assert_refused(file, "the column rubrics.query.difficulty")


def test_a_table_that_a_project_archive_excludes_is_refused(archive):
    file = copy_archive(archive, lambda manifest: manifest["columns"].update({"workspace.token": ["id"]}))
    assert_refused(file, "the table workspace.token")


def test_a_table_that_the_manifest_lacks_is_refused(archive):
    file = copy_archive(archive, lambda manifest: manifest["columns"].pop("rubrics.query"))
    assert_refused(file, "tables/rubrics.query.jsonl")


def test_an_unknown_migration_is_refused(archive):
    file = copy_archive(archive, lambda manifest: manifest.update(migrations=[["rubrics", "9999_later"]]))
    assert_refused(file, "rubrics.9999_later, from a later version")


def test_a_later_format_is_refused(archive):
    file = copy_archive(archive, lambda manifest: manifest.update(format=FORMAT_VERSION + 1))
    assert_refused(file, "from a later version")


def test_a_backup_is_not_a_project_archive(project):
    assert_refused(build_backup(), "This is a site archive, not a project archive")
