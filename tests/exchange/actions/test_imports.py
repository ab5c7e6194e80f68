"""Importing case files and tables."""

import io

from apter.formats.writing import EXPORT_FORMATS
from exchange.actions.imports import import_cases
from exchange.models import ImportOptions
from exchange.presenters import format_import_summary
from exchange.selectors.cases import iter_case_records
from tests.support.exports import export_project_cases
from tests.support.samples import RUBRIC, build_case, build_case_file


def import_table(project, text, **options):
    """Import the CSV `text`, and return the summary."""
    counts = import_cases(project, io.BytesIO(text.encode()), "table.csv", actor=None, options=ImportOptions(**options))
    return format_import_summary(counts)


def test_an_old_file_does_not_undo_a_newer_rubric(add_cases):
    add_cases(build_case())
    add_cases(build_case(rubric=[{"text": "Newer."}], responses=[]))
    query = add_cases(build_case())
    assert query.rubric.items.get().item_version.text == "Newer."


def test_a_file_of_several_batches_is_imported_completely(project, monkeypatch):
    monkeypatch.setattr("exchange.actions.imports.MAX_CACHED_RECORDS", 5_000)
    file = build_case_file(*(build_case(str(number)) for number in range(1100)))
    counts = import_cases(project, file, "big", actor=None)
    assert format_import_summary(counts) == "Added 1,100 queries, 1,100 rubrics, 1,100 responses, 3,300 verdicts."
    assert len(export_project_cases(project)) == 1100


def test_a_table_of_labels_leaves_the_rubric_unchanged(project, add_cases):
    case = build_case(responses=[])
    rubric = add_cases(case).rubric
    text = f'ID,Question,Response,Item,Rater 1\ncold,"{case["prompt"]}",Hm.,"{RUBRIC[-1]["text"]}",yes'
    assert import_table(project, text) == "Added 1 response, 1 verdict."
    assert project.queries.get().rubric == rubric


def test_importing_an_exported_table_adds_no_labels_and_loses_no_fields(project, add_cases):
    labels = [
        {"item": "a", "reviewer": "kim", "met": True, "stream": "hunt"},
        {"item": "a", "reviewer": "kim", "met": False, "stream": "audit"},
    ]
    rubric = [{"id": "a", "text": "A", "tags": ["x"]}]
    add_cases(build_case(rubric=rubric, responses=[{"text": "Hm.", "verdicts": labels}]))
    file = io.BytesIO()
    EXPORT_FORMATS["csv"].write(iter_case_records(project, project.queries.all()), file)
    assert import_table(project, file.getvalue().decode()) == "The project has all of this already."


def test_an_import_without_a_preview_uses_the_saved_columns(project):
    import_table(project, "Q,Item,Harm\nq,a,-5", columns={"prompt": "Q", "items": ["Item"], "weight": "Harm"})
    import_table(project, "Q,Item,Harm\nr,a,-2")
    assert [case.rubric[0].weight for case in export_project_cases(project)] == [-5, -2]


def test_a_fifth_of_the_new_queries_can_be_held_out(project):
    old_texts = [f"Old {number}" for number in range(50)]
    new_texts = [f"New {number}" for number in range(50)]
    import_table(project, "\n".join(["Query", *old_texts]))
    import_table(project, "\n".join(["Query", *old_texts, *new_texts]), hold_out=True)
    held_out_texts = set(project.queries.filter(split="test").values_list("text", flat=True))
    assert 4 <= len(held_out_texts) <= 18
    assert held_out_texts <= set(new_texts)
