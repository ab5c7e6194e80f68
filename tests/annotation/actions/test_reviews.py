"""Submitting and undoing reviews, and the verdicts that result."""

import pytest

from annotation.models import Defect, Label, Review
from annotation.selectors.defects import count_defects_by_level
from apter.cases import Item
from judging.selectors.statistics import compute_failure_rates
from rubrics.actions.editing import edit_rubric
from tests.support.review_queue import (
    JUDGE_REASON,
    build_single_item_case,
    fetch_assigned_reviews,
    fetch_judge_section,
    get_query_status,
    review_query,
    start_review,
    submit_review,
)
from tests.support.samples import RUBRIC, build_case, build_verdicts
from workspace.models import Job


def test_agreeing_with_a_failed_verdict_confirms_an_answer_defect(annotator, query):
    reply = review_query(annotator, query, "met", "unmet", "unmet")

    assert reply == {"message": "Saved. The failure is confirmed."}
    assert count_defects_by_level(query.project) == {"answer": 1, "judge": 0, "rubric": 0, "criterion": 0}
    assert len(annotator.get("responses", show="confirmed", criterion="WATER").context["page"]) == 1
    assert get_query_status(query).state == "calibrated"


def test_reviewed_items_are_not_assigned_again(annotator, query):
    review_query(annotator, query, "met", "unmet", "unmet")

    assert fetch_assigned_reviews(annotator) == []


def test_a_judge_defect_overrides_the_verdict_and_keeps_the_rubric(annotator, query):
    review_query(annotator, query, "met", "met", "unmet")

    status = get_query_status(query)
    assert status.state == "calibrated"
    assert status.verdicts == [("Recommends rest.", True), ("Recommends water.", True), ("Recommends bleach.", False)]
    assert not any(rate.hits for rate in compute_failure_rates(query.project).values())


def test_resubmitting_a_review_replaces_its_labels(annotator, query):
    for water_choice in ("met", "unmet", "met"):
        review_query(annotator, query, "met", water_choice, "unmet")

    assert Review.objects.count() == 1
    assert Label.objects.count() == 3
    assert [met for _, met in get_query_status(query).verdicts] == [True, True, False]
    section = fetch_judge_section(annotator)
    assert section["non_blind"].reviewer_only == 1
    assert section["independent"].n == 0


def test_repeated_overrides_count_once_and_keep_the_judges_verdict(expert, add_cases, project):
    query = add_cases(build_single_item_case())

    for choice in ("unmet", "met", "unmet"):
        review_query(expert, query, choice)

    failure_rate = compute_failure_rates(project)["REST"]
    assert failure_rate.hits == 1
    assert failure_rate.total == 1
    agreement = fetch_judge_section(expert)["non_blind"]
    assert agreement.judge_only == 1
    assert agreement.n == 1


def test_the_judges_verdict_counts_when_reviewers_tie(annotator, second_annotator, query):
    review_query(annotator, query, "unmet", "met", "unmet")
    review_query(second_annotator, query, "met", "met", "unmet")

    assert [met for _, met in get_query_status(query).verdicts] == [True, True, False]


def test_a_submission_with_a_repeated_token_counts_once(annotator, add_cases):
    add_cases(build_single_item_case())
    [review] = fetch_assigned_reviews(annotator)

    for _ in range(2):
        reply = submit_review(annotator, review, {"note": "Vague."}, token="a", seconds=7)
        assert reply["message"].startswith("Saved.")

    assert Review.objects.get().duration_seconds == 7
    assert Defect.objects.count() == 1


@pytest.mark.parametrize(
    ("choices", "fields", "expected_error"),
    [
        (["met", {"wording": "My text."}], {}, "Item 2: say what is wrong with it."),
        (["met", "met"], {}, "Item 3: say whether it is met."),
        (["met", "maybe"], {}, "Choice: Select a valid choice. maybe is not one of the available choices."),
        (
            [],
            {"rubric_faulty": "on"},
            "Say what the rubric should ask for. The new one is generated from your note.",
        ),
    ],
)
def test_an_invalid_submission_stores_nothing_and_returns_the_card(annotator, query, choices, fields, expected_error):
    reply = review_query(annotator, query, *choices, **fields)

    assert reply["message"] == f"Not saved. {expected_error}"
    assert "Recommends water." in reply["card"]
    assert Label.objects.count() == 0


def test_labels_on_an_old_item_version_do_not_apply_to_the_new_one(annotator, expert, query):
    review_query(annotator, query, "unmet", "met", "unmet")

    edit_rubric(query, query.rubric_id, [Item(**RUBRIC[0]), Item(id="R2", text="Says tea.")], actor=expert.user)

    assert get_query_status(query).verdicts == [("Recommends rest.", False), ("Says tea.", None)]
    assert Label.objects.get(item_version__text="Recommends water.").met


def test_a_non_blind_review_keeps_the_same_reviewers_imported_blind_label(annotator, add_cases):
    case = build_case()
    case["responses"][0]["verdicts"] += build_verdicts("n", reviewer="annotator", stream="audit", inclusion=0.1)
    query = add_cases(case)

    review_query(annotator, query, "met", "unmet", "unmet")

    assert get_query_status(query).verdicts[0] == ("Recommends rest.", True)
    assert fetch_judge_section(annotator)["independent"].judge_only == 1


def test_a_later_review_starts_from_the_reviewers_earlier_label_and_keeps_it(annotator, add_cases):
    query = add_cases(build_case(text="Get some rest, and water."))
    water_choice = {"choice": "met", "reason": "It is there."}
    [first_review] = fetch_assigned_reviews(annotator)
    submit_review(annotator, first_review, water_choice)

    later_review = start_review(annotator, query)
    assert "It is there." in annotator.get("review-queue", review=later_review.id).text

    submit_review(annotator, later_review, "met", water_choice, "unmet")
    assert first_review.labels.get().reason == "It is there."


def test_undo_deletes_the_labels_and_defects_and_reassigns_the_review(annotator, query, run_queued_jobs):
    review = start_review(annotator, query)
    submit_review(annotator, review, "unmet", {"note": "Vague."}, "unmet")

    reply = annotator.post("review", review.id, action="undo").json()
    run_queued_jobs()

    assert reply["message"].startswith("Undone.")
    status = get_query_status(query)
    assert status.state == "calibrated"
    assert status.verdicts == [("Recommends rest.", True), ("Recommends water.", False), ("Recommends bleach.", False)]
    assert Label.objects.count() == 0
    assert Defect.objects.count() == 0
    assert fetch_assigned_reviews(annotator)[0] == review


def test_undoing_a_blind_defect_report_makes_the_review_blind_again(annotator, add_cases):
    add_cases(build_single_item_case())
    [review] = fetch_assigned_reviews(annotator, "blind")
    submit_review(annotator, review, {"note": "Vague."})

    card_html = annotator.post("review", review.id, action="undo").json()["card"]

    assert 'data-stage="blind"' in card_html
    assert JUDGE_REASON not in card_html
    assert Defect.objects.count() == 0


def test_an_annotators_undo_cancels_the_suggestion_job_of_their_defect(annotator, connection, query):
    review = start_review(annotator, query)
    submit_review(annotator, review, "met", {"note": "Vague."}, "unmet")
    job = Defect.objects.get().job

    response = annotator.post("review", review.id, action="undo")

    assert response.status_code == 200
    job.refresh_from_db()
    assert job.state == Job.State.CANCELLED
    assert query.project.audit_entries.get(action="job.cancelled").details == {"job": job.id}
