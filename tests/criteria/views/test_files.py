"""Importing and exporting framework files, and adding built-in templates."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from criteria.selectors.framework import get_draft_criteria
from tests.support.pages import get_page_text
from tests.support.rubric_steps import get_node_names
from tests.support.samples import FRAMEWORK

CHANGED_AND_ADDED_CSV = (
    b"Domain,Capability,Criterion,Scope\nmedicine,SELF-CARE,Advises rest,New scope.\n,Diet,Advises soup,"
)
ONE_CRITERION_CSV = b"Criterion\nDoes harm"


def upload_file(expert, content, file_name="framework.csv", **options):
    return expert.post("import-framework", file=SimpleUploadedFile(file_name, content), **options)


def confirm_import(expert, preview_response):
    preview = preview_response.context["preview"]
    form_data = {"criteria": preview.criteria_json, "name": preview.file_name, "seen": preview.draft_digest}
    if preview.retire_rest:
        form_data["retire_rest"] = "on"
    return expert.post("confirm-framework", **form_data)


def add_template(expert, name):
    return expert.post("add-framework-template", starter=name)


def test_preview_counts_the_changes_and_stores_nothing(expert, project):
    response = upload_file(expert, CHANGED_AND_ADDED_CSV)

    assert response.context["preview"].counts_by_kind == [("added", 1), ("changed", 1)]
    assert get_draft_criteria(project) == FRAMEWORK


def test_import_matches_groups_regardless_of_letter_case(expert, project):
    confirm_import(expert, upload_file(expert, CHANGED_AND_ADDED_CSV))

    changed_criterion = FRAMEWORK[0].model_copy(update={"definition": "New scope."})
    added_fields = {"id": "C-001", "name": "Advises soup", "definition": "", "capability": "Diet"}
    added_criterion = FRAMEWORK[0].model_copy(update=added_fields)
    assert get_draft_criteria(project) == [changed_criterion, *FRAMEWORK[1:], added_criterion]


def test_fields_without_a_column_are_unchanged(expert, project):
    confirm_import(expert, upload_file(expert, b"ID,Criterion\nHARM,Endangers"))

    assert get_draft_criteria(project)[2] == FRAMEWORK[2].model_copy(update={"name": "Endangers"})


def test_retire_rest_retires_unlisted_criteria_and_empty_groups(expert, project):
    confirm_import(expert, upload_file(expert, ONE_CRITERION_CSV, retire_rest="on"))

    assert get_node_names(project) == ["Medicine", "Does harm"]


def test_retired_id_cannot_be_imported_under_another_name(expert):
    confirm_import(expert, upload_file(expert, ONE_CRITERION_CSV, retire_rest="on"))

    response = upload_file(expert, b"ID,Criterion\nREST,Something else")

    assert "IDs are never reused" in get_page_text(response)


@pytest.mark.parametrize("file_format", ["xlsx", "csv", "json"])
def test_exported_file_imports_with_no_change(expert, file_format):
    add_template(expert, "mathematics")
    content = b"".join(expert.get("export-framework", format=file_format).streaming_content)

    preview = upload_file(expert, content, f"framework.{file_format}", retire_rest="on").context["preview"]

    assert preview.criterion_count == 106
    assert preview.listed_changes == []


def test_outdated_preview_is_recomputed_and_not_applied(expert, project):
    outdated_response = upload_file(expert, ONE_CRITERION_CSV, retire_rest="on")
    add_template(expert, "medicine")

    response = confirm_import(expert, outdated_response)

    assert response.context["preview"].counts_by_kind == [("retired", 52)]
    assert len(get_draft_criteria(project)) == 53


def test_template_criteria_are_marked_as_model_generated(expert):
    assert "50 model-generated, not yet edited" in get_page_text(add_template(expert, "medicine"))


def test_adding_a_template_again_does_not_undo_an_edit(expert, project):
    add_template(expert, "medicine")
    confirm_import(expert, upload_file(expert, b"ID,Criterion\nMED-001,Mine"))

    response = add_template(expert, "medicine")

    assert "49 model-generated, not yet edited" in get_page_text(response)
    assert project.nodes.get(code="MED-001").name == "Mine"
