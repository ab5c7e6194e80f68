import io

from apter.casefile import serialize_case
from exchange.actions.imports import import_cases
from tests.support.exports import export_project_cases
from tests.support.review_queue import fetch_assigned_reviews, submit_review
from workspace.actions.projects import create_project


def test_classifier_verdicts_are_reviewed_and_measured_like_any_judges(classified_modes, expert):
    for queue in ("blind", "mixed"):
        review = fetch_assigned_reviews(expert, queue)[0]
        assert review.task.rubric.is_checklist
        assert "saved" in submit_review(expert, review, *["met"] * 5)["message"].lower()

    [entry] = [entry for entry in expert.get("agreement").context["judges"] if entry["judge"].taxonomy]
    assert entry["independent"].n >= 1


def test_checklists_and_their_verdicts_survive_export_and_import(classified_modes, project):
    cases = list(export_project_cases(project))
    case_file = io.BytesIO("".join(map(serialize_case, cases)).encode())
    project_copy = create_project("Copy", actor=None)

    import_cases(project_copy, case_file, "copy", actor=None)

    assert list(export_project_cases(project_copy)) == cases
