"""Fixing and dismissing defects."""

from annotation.models import Defect
from apter.cases import Item
from judging.selectors.statistics import compute_failure_rates
from rubrics.actions.editing import edit_rubric
from tests.support.review_queue import fetch_assigned_reviews, get_query_status, report_rubric_defect, review_query
from tests.support.scripted_server import build_default_reply, build_error_response


def test_a_fixed_item_defect_closes_only_after_the_new_item_is_judged(
    annotator, expert, connection, server, query, run_queued_jobs
):
    review_query(annotator, query, "met", {"note": "Too strict.", "wording": "Recommends some."}, "unmet")
    expert.post("defect", Defect.objects.get().id, text="Recommends some.")
    server.script = lambda body: build_error_response(401, "Expired")

    failed_job = run_queued_jobs()
    assert get_query_status(query).state == "held"
    assert "Expired" in expert.get("defects").text

    server.script = build_default_reply
    server.requests.clear()
    expert.post("retry-job", failed_job.id)
    run_queued_jobs()
    status = get_query_status(query)
    assert status.state == "calibrated"
    assert status.verdicts == [("Recommends rest.", True), ("Recommends some.", True), ("Recommends bleach.", False)]
    assert len(server.requests) == 1


def test_dismissing_a_defect_restores_the_rubric_and_cancels_its_regeneration(
    annotator, expert, connection, query, run_queued_jobs
):
    report_rubric_defect(annotator, query, "All wrong.")

    expert.post("defect", Defect.objects.get().id, dismiss="")
    run_queued_jobs()

    assert get_query_status(query).state == "calibrated"
    failure_rates = compute_failure_rates(query.project)
    assert [criterion for criterion, rate in failure_rates.items() if rate.hits] == ["WATER"]
    assert query.versions.count() == 1
    assert fetch_assigned_reviews(annotator)[0].task.response.query == query


def test_a_rubric_defect_is_closed_by_editing_the_rubric_and_not_by_fixing_one_item(
    annotator, second_annotator, expert, query, run_queued_jobs
):
    review_query(annotator, query, "met", {"note": "Vague."}, "unmet")
    report_rubric_defect(second_annotator, query, "Dangerous.")

    expert.post("defect", Defect.objects.first().id, text="Says tea.")
    run_queued_jobs()
    assert get_query_status(query).state == "held"
    assert compute_failure_rates(query.project) == {}

    query.refresh_from_db()
    edit_rubric(query, query.rubric_id, [Item(text="Is safe.")], actor=expert.user)
    run_queued_jobs()
    assert get_query_status(query).state == "calibrated"


def test_fixing_an_item_does_not_approve_a_rejected_rubric(annotator, expert, query, run_queued_jobs):
    review_query(annotator, query, "met", {"note": "Vague."}, "unmet")
    expert.post("decide-rubric", query.id, seen=query.rubric_id, reject="")

    expert.post("defect", Defect.objects.get().id, text="Says tea.")
    run_queued_jobs()

    assert get_query_status(query).state == "rejected"


def test_a_fixed_defect_that_cannot_be_judged_stays_open_until_an_expert_closes_it(
    expert, connection, server, query, run_queued_jobs
):
    server.script = lambda body: build_error_response(400, "Too long")
    review_query(expert, query, "met", {"note": "Vague.", "wording": "Says tea."}, "unmet")

    assert run_queued_jobs().state == "failed"
    assert get_query_status(query).state == "held"

    expert.post("defect", Defect.objects.get().id, dismiss="")
    assert get_query_status(query).state == "calibrated"
    assert not Defect.objects.get().hold.dismissed
