"""Which tables and columns a project archive has."""

import re

from django.db.models import JSONField

from exchange.archives.embedded_ids import EMBEDDED_ID_MAPPERS
from exchange.archives.tables import (
    EXCLUDED_FROM_PROJECT_ARCHIVE,
    SECRET_FIELDS,
    get_backup_models,
    get_project_lookups,
)
from workspace.models import Project, User


def get_archived_fields():
    return [field for model in get_project_lookups() for field in model._meta.concrete_fields]


def test_every_model_is_archived_or_explicitly_excluded():
    declared_models = {model for model in get_backup_models() if not model._meta.auto_created}
    assert declared_models - set(get_project_lookups()) == EXCLUDED_FROM_PROJECT_ARCHIVE | {User}


def test_every_archived_field_that_is_named_like_a_secret_is_omitted():
    fields = {field for field in get_archived_fields() if re.search("api_key|hash|password|secret", field.name)}
    assert fields == set(SECRET_FIELDS)


def test_every_json_field_that_is_named_like_ids_has_a_mapper():
    fields = {field for field in get_archived_fields() if isinstance(field, JSONField) and "_ids" in field.name}
    # The project's own row is not inserted from the archive, so the import maps this field separately.
    assert fields - EMBEDDED_ID_MAPPERS.keys() == {Project._meta.get_field("default_connection_ids")}
