"""Uploading, previewing, importing and exporting through the pages."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apter.casefile import read_cases
from exchange.actions.imports import import_cases
from rubrics.selectors.queries import count_queries_by_state
from tests.support.exports import export_project_cases
from tests.support.pages import get_page_text
from tests.support.samples import RUBRIC, build_case, build_verdicts, to_jsonl
from workspace.actions.projects import create_project

TABLE_WITH_BAD_ROW = "query,item,weight\nA?,x,1\nB?,y,heavy\n"
TABLE_WITH_UNKNOWN_HEADINGS = "riddle,key\nWhy?,Because\n"


@pytest.fixture
def preview_file(admin, run_queued_jobs):
    """Return a function that uploads a text, and returns its preview page."""

    def upload_and_preview(text, name="cases.jsonl"):
        waiting_page = admin.post("import", file=SimpleUploadedFile(name, text.encode()))
        run_queued_jobs()
        return admin.client.get(waiting_page.request["PATH_INFO"])

    return upload_and_preview


@pytest.fixture
def submit_options(admin, run_queued_jobs):
    """Return a function that submits a preview page's form with some changes, and returns the job that it ran."""

    def submit_form(page, **changes):
        shown_values = {field.name: field.value() for field in page.context["form"] if field.value()}
        admin.post("upload", page.context["upload"].id, **shown_values | changes)
        return run_queued_jobs()

    return submit_form


@pytest.fixture
def import_file(preview_file, submit_options):
    """Return a function that imports a text with the default options, and returns the import job."""
    return lambda text: submit_options(preview_file(text))


def build_full_case():
    """Build a case that uses every field of the case file."""
    rule_item = {"id": "R4", "text": "Is brief.", "rule": {"type": "length", "max_words": 9}, "tags": ["style"]}
    verdicts = [
        *build_verdicts("yn?", judge="one", p=0.25, reason="Why", cost=1),
        *build_verdicts("nn", judge="two"),
        *build_verdicts("y", reviewer="rater", stream="audit", inclusion=0.1, defect="judge"),
        {"item": "R2", "reviewer": "rater", "met": None, "defect": "criterion", "reason": "Vague."},
    ]
    roles = ("system", "user", "assistant", "user")
    prompt = [{"role": role, "content": '重置 a,"b"\n\\frac{1}{2}'} for role in roles]
    response = {"id": "007", "text": "", "correct": False, "cut_off": True, "verdicts": verdicts, "seed": 3}
    return build_case(
        prompt=prompt, reference="1.10", split="test", rubric=[*RUBRIC, rule_item], responses=[response], topic="x"
    )


def parse_with_sorted_verdicts(content):
    records = [case.model_dump() for case in read_cases(io.BytesIO(content))]
    for record in records:
        for response in record["responses"]:
            response["verdicts"].sort(key=json.dumps)
    return records


def test_a_preview_shows_the_counts_and_the_first_cases(preview_file):
    text = get_page_text(preview_file(to_jsonl(build_case(), {"prompt": "Bare"})))
    assert "2 queries, 3 rubric items, 1 response, 3 verdicts." in text
    assert "Get some rest. first: met" in text


def test_a_preview_shows_the_columns_of_a_table(preview_file):
    assert "Columns: Query from “query”." in get_page_text(preview_file(TABLE_WITH_BAD_ROW, "t.csv"))


def test_an_export_has_everything_that_was_imported(admin, import_file):
    text = to_jsonl(build_full_case(), {"prompt": "Bare"})
    assert import_file(text).message == "Added 2 queries, 1 rubric, 1 response, 6 verdicts."
    exported = admin.get("export").getvalue()
    assert parse_with_sorted_verdicts(exported) == parse_with_sorted_verdicts(text.encode())


def test_an_export_imports_into_another_project(admin, add_cases):
    add_cases(build_full_case(), {"prompt": "Bare"})
    copy = create_project("Copy", actor=None)
    import_cases(copy, io.BytesIO(admin.get("export").getvalue()), "copy", actor=None)
    assert export_project_cases(copy) == export_project_cases(admin.project)
    assert count_queries_by_state(copy)["held"] == 1


def test_a_second_import_adds_nothing(project, import_file):
    import_file(to_jsonl(build_full_case()))
    expected_cases = export_project_cases(project)
    assert import_file(to_jsonl(build_full_case())).message == "The project has all of this already."
    assert export_project_cases(project) == expected_cases


def test_a_later_file_updates_fields_but_not_the_sites_own_verdicts(
    admin, connection, add_cases, run_queued_jobs, import_file
):
    add_cases(build_case(status="draft", judged=""))
    admin.post("judge", judge=connection.id)
    run_queued_jobs()
    later_case = build_case(judged="")
    later_case["responses"][0] |= {"correct": False, "verdicts": build_verdicts("n", judge="scripted")}

    assert import_file(to_jsonl(later_case)).message.startswith("Updated 2 records. Left out 1 record,")

    [stored_case] = export_project_cases(admin.project)
    assert stored_case.status == "approved"
    assert stored_case.responses[0].correct is False
    assert stored_case.responses[0].verdicts[0].met is True


@pytest.mark.parametrize(
    ("invalid_case", "message"),
    [
        ({"rubric": []}, "Line 2: prompt: Field required"),
        (build_case(prompt="Another?"), "query cold has another prompt"),
        (build_case(text="Other words."), "Response a of the project's query cold has other text"),
    ],
)
def test_a_file_with_an_invalid_case_imports_nothing(project, add_cases, import_file, invalid_case, message):
    add_cases(build_case())
    job = import_file(to_jsonl(build_case("flu"), invalid_case))
    assert job.state == "failed"
    assert message in job.message
    assert project.queries.count() == 1


def test_a_preview_lists_bad_rows_and_stores_nothing(project, preview_file):
    page = preview_file(TABLE_WITH_BAD_ROW, "t.csv")
    assert "Row 3: weight: “heavy” is not a number" in page.text
    assert not project.queries.exists()


def test_bad_rows_are_skipped_on_request(project, preview_file, submit_options):
    job = submit_options(preview_file(TABLE_WITH_BAD_ROW, "t.csv"), skip="", approve="on", split="test")
    assert job.message == "Added 1 query, 1 rubric. Skipped 1 bad row."
    [case] = export_project_cases(project)
    assert case.split == "test"
    assert case.status == "approved"


def test_changed_columns_are_previewed_before_the_import(project, preview_file, submit_options):
    page = preview_file(TABLE_WITH_UNKNOWN_HEADINGS, "t.csv")
    assert "Say which holds the query" in page.text
    submit_options(page, column_prompt="riddle", column_reference="key")
    assert not project.queries.exists()


def test_chosen_columns_are_saved_for_the_next_table(admin, preview_file, submit_options):
    page = preview_file(TABLE_WITH_UNKNOWN_HEADINGS, "t.csv")
    submit_options(page, column_prompt="riddle", column_reference="key")
    submit_options(admin.get("upload", page.context["upload"].id))
    submit_options(preview_file("riddle,key\nHow?,Thus\n", "u.csv"))
    assert [case.reference for case in export_project_cases(admin.project)] == ["Because", "Thus"]
