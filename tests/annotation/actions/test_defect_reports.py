"""What follows when a review reports a defect in a rubric or in an item."""

from annotation.models import Defect
from judging.selectors.statistics import compute_failure_rates
from rubrics.actions.generation import start_regeneration
from tests.support.review_queue import (
    get_query_status,
    report_rubric_defect,
    review_query,
    start_review,
    submit_review,
)
from tests.support.samples import build_case
from tests.support.scripted_server import build_completion
from workspace.models import Job


def test_a_rubric_defect_holds_the_query_at_once_and_is_not_duplicated(annotator, connection, query):
    for _ in range(2):
        report_rubric_defect(annotator, query, "Ask about fever.")

    assert get_query_status(query).state == "held"
    assert compute_failure_rates(query.project) == {}
    assert Defect.objects.count() == 1


def test_a_defective_rubric_is_regenerated_from_the_note_and_needs_approval(
    annotator, expert, connection, server, query, run_queued_jobs
):
    for _ in range(2):
        report_rubric_defect(annotator, query, "Ask about fever.")
    run_queued_jobs()

    assert "Ask about fever." in str(server.requests[0])
    status = get_query_status(query)
    assert status.state == "draft"
    assert status.verdicts == [
        ("As the note asks, states plainly the need for rest.", True),
        ("As the note asks, states the need for water.", False),
    ]

    query.refresh_from_db()
    expert.post("decide-rubric", query.id, seen=query.rubric_id, approve="")
    assert get_query_status(query).state == "calibrated"


def test_regeneration_uses_every_reviewers_note(annotator, second_annotator, connection, query, run_queued_jobs):
    report_rubric_defect(annotator, query, "Ask about fever.")
    report_rubric_defect(second_annotator, query, "Ask about age.")
    run_queued_jobs()

    query.refresh_from_db()
    assert query.rubric.note == "Ask about fever.\nAsk about age."
    assert get_query_status(query).state == "draft"


def test_an_annotators_item_defect_holds_the_query_for_an_expert(annotator, connection, query, run_queued_jobs):
    review_query(annotator, query, "met", {"note": "Too strict.", "wording": "Recommends some."}, "unmet")
    run_queued_jobs()

    assert get_query_status(query).state == "held"
    assert not any(rate.hits for rate in compute_failure_rates(query.project).values())


def test_an_item_defect_can_propose_a_change_to_its_criterion(annotator, query):
    review_query(annotator, query, "met", {"note": "Too strict.", "propose": "on"}, "unmet")

    assert query.project.proposals.get().criterion.code == "WATER"


def test_a_model_suggests_an_item_text_if_the_reviewer_gave_none(annotator, expert, connection, query, run_queued_jobs):
    review_query(annotator, query, "met", {"note": "Too strict."}, "unmet")
    run_queued_jobs()

    assert "Gives enough reasons to rest." in expert.get("defects").text
    assert get_query_status(query).state == "held"


def test_an_unchanged_item_text_is_not_stored_as_a_suggestion(annotator, connection, server, query, run_queued_jobs):
    server.queued = [build_completion('{"text": "Recommends water."}')]
    review_query(annotator, query, "met", {"note": "Too strict."}, "unmet")

    job = run_queued_jobs()

    assert "no better item text" in job.message
    assert Defect.objects.get().suggestion == ""


def test_an_experts_suggestions_are_applied_at_once(expert, query, run_queued_jobs):
    removal = {"note": "Irrelevant.", "remove": "on"}
    replacement = {"note": "Vague.", "wording": "Says harm."}

    review_query(expert, query, "met", removal, replacement)
    run_queued_jobs()

    status = get_query_status(query)
    assert status.state == "calibrated"
    assert status.verdicts == [("Recommends rest.", True), ("Says harm.", None)]


def test_a_report_on_a_replaced_item_opens_no_defect_and_keeps_its_note(annotator, expert, query, run_queued_jobs):
    outdated_review = start_review(annotator, query)
    review_query(expert, query, "met", {"note": "Irrelevant.", "remove": "on"}, "unmet")

    submit_review(annotator, outdated_review, "met", {"note": "Irrelevant too."}, "unmet")
    run_queued_jobs()

    assert get_query_status(query).state == "calibrated"
    assert Defect.objects.count() == 1
    assert annotator.user.reviews.get().note == "Irrelevant too."


def test_defects_in_three_queries_under_one_criterion_create_one_proposal(annotator, add_cases, project):
    proposal_counts = []
    for case_id in ["cold", "flu", "cough", "fever"]:
        review_query(annotator, add_cases(build_case(case_id)), "met", {"note": f"Unfair to a {case_id}."}, "unmet")
        proposal_counts.append(project.proposals.count())

    assert proposal_counts == [0, 0, 1, 1]
    proposal = project.proposals.get()
    assert proposal.criterion.code == "WATER"
    assert "Unfair to a cough." in proposal.note


def test_an_experts_note_is_in_the_generation_prompts_of_other_queries(
    expert, add_cases, connection, server, query, run_queued_jobs
):
    review_query(expert, query, "met", {"note": "Name an amount of fluid.", "wording": "Says tea."}, "unmet")
    run_queued_jobs()
    server.requests.clear()

    start_regeneration(add_cases(build_case("flu")), "Again.", actor=expert.user)
    run_queued_jobs()

    assert "Name an amount of fluid." in str(server.requests)


def test_resubmitting_a_review_without_its_report_withdraws_the_defect(annotator, query):
    review = start_review(annotator, query)
    submit_review(annotator, review, "met", {"note": "Vague."}, "unmet")

    submit_review(annotator, review, "met", "unmet", "unmet")

    assert Defect.objects.count() == 0
    assert get_query_status(query).state == "calibrated"


def test_an_annotator_who_withdraws_a_rubric_defect_cancels_its_regeneration(annotator, connection, query):
    report_rubric_defect(annotator, query, "Ask about fever.")
    job = Defect.objects.get().job

    review_query(annotator, query, "met", "unmet", "unmet")

    job.refresh_from_db()
    assert job.state == Job.State.CANCELLED
    assert get_query_status(query).state == "calibrated"
