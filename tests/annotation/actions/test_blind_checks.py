"""What a blind check hides, and which of its labels measure the judge."""

import pytest
from django.utils import timezone

from annotation.models import Label, Review
from tests.support.review_queue import (
    JUDGE_REASON,
    build_single_item_case,
    configure_review_queue,
    fetch_assigned_cards,
    fetch_assigned_reviews,
    fetch_judge_section,
    get_query_status,
    submit_review,
)
from workspace.models import Role

VERDICT_ICON = 'class="mark '


def detect_verdict_disclosures(member, response):
    """Return, for each way in which a page can disclose the verdicts on `response`, whether it does so to `member`."""
    pages = [
        member.get("response", response.id),
        member.get("response-reviews", response.id),
        member.get("verdict-call", response.verdicts.get().id),
        member.get("responses"),
        member.get("export"),
        member.get("defects"),
        member.get("agreement-cases", member.project.judges.get().id),
        member.get("dashboard"),
    ]
    contents = [page.getvalue().decode() for page in pages]
    verdict_filters = [{"show": "overridden"}, {"show": "met"}, {"least": "50"}]
    return {
        "reasons": any("words." in content for content in contents),
        "icons": any(VERDICT_ICON in content for content in contents),
        "filters": any(member.get("responses", **params).context["page"] for params in verdict_filters),
        "agreement": bool(fetch_judge_section(member)["independent"].n),
        "defects": any(member.get("defects").context["counts"].values()),
    }


def test_the_blind_label_measures_the_judge_after_the_reviewer_accepts_its_verdict(annotator, add_cases):
    query = add_cases(build_single_item_case())
    [review] = fetch_assigned_reviews(annotator, "blind")

    assert JUDGE_REASON in submit_review(annotator, review, "unmet")["card"]
    assert "card" not in submit_review(annotator, review, "met")

    assert get_query_status(query).verdicts == [("Recommends rest.", True)]
    assert fetch_judge_section(annotator)["independent"].judge_only == 1


def test_a_second_submission_for_the_blind_stage_is_rejected(annotator, add_cases):
    add_cases(build_single_item_case())
    [review] = fetch_assigned_reviews(annotator, "blind")
    submit_review(annotator, review, "unmet", stage="blind")

    reply = submit_review(annotator, review, "met", stage="blind")

    assert "already" in reply["message"]
    assert Label.objects.get().met is False


def test_a_blind_submission_ignores_items_outside_its_task(annotator, query):
    review = fetch_assigned_reviews(annotator, "blind")[0]
    all_choices = {f"{item.item_version_id}-choice": "met" for item in query.rubric.items.all()}

    submit_review(annotator, review, **all_choices)

    assert Label.objects.get().item_version == review.task.item_versions.get()


@pytest.mark.parametrize(("earlier_choices", "expected_label_count"), [([], 0), (["unmet"], 1)])
def test_a_defective_item_leaves_the_audit_only_if_it_was_flagged_blind(
    annotator, expert, add_cases, project, earlier_choices, expected_label_count
):
    add_cases(build_single_item_case())
    configure_review_queue(project, overlap=2)
    [expert_review] = fetch_assigned_reviews(expert, "blind")
    [annotator_review] = fetch_assigned_reviews(annotator, "blind")
    submit_review(expert, expert_review, "unmet")

    for choice in [*earlier_choices, {"note": "Vague."}]:
        submit_review(annotator, annotator_review, choice)

    assert fetch_judge_section(annotator)["independent"].n == expected_label_count


def test_no_page_discloses_a_verdict_until_the_member_submits_the_blind_check(annotator, admin, add_cases, project):
    response = add_cases(build_single_item_case(judged="n")).responses.get()
    configure_review_queue(project, overlap=2)
    [first_review] = fetch_assigned_reviews(annotator, "blind")
    choice = {"choice": "met", "reason": "A reviewer's words."}
    for _ in range(2):
        submit_review(annotator, first_review, choice, note="A reviewer's words.")
    assert not any(detect_verdict_disclosures(admin, response).values()), "before the task is assigned"

    [assigned] = fetch_assigned_cards(admin)
    verdict_markers = ("words.", "data-judged", "checked", VERDICT_ICON)
    assert [marker for marker in verdict_markers if marker in assigned["card"]] == []
    assert not any(detect_verdict_disclosures(admin, response).values())
    assert "blind check" in admin.post("start-response-review", response.id).text

    submit_review(admin, Review.objects.get(id=assigned["id"]), "met")
    assert all(detect_verdict_disclosures(admin, response).values())


def test_skipping_all_blind_tasks_reveals_the_verdict_and_ends_the_check_permanently(annotator, add_cases):
    response = add_cases(build_single_item_case()).responses.get()
    [review] = fetch_assigned_reviews(annotator, "blind")
    Review.objects.update(expires_at=timezone.now())
    assert JUDGE_REASON not in annotator.get("response", response.id).text

    annotator.post("skip-blind-tasks")

    assert JUDGE_REASON in annotator.get("response", response.id).text
    assert fetch_assigned_reviews(annotator, "blind") == []
    submit_review(annotator, review, "met")
    assert not Label.objects.filter(stream="audit").exists()


def test_an_open_blind_task_hides_nothing_from_a_viewer_or_from_a_reviewer_who_skipped_it(
    annotator, make_member, add_cases, project
):
    response = add_cases(build_single_item_case()).responses.get()
    configure_review_queue(project, overlap=2)
    [review] = fetch_assigned_reviews(annotator, "blind")

    annotator.post("review", review.id, action="skip")

    assert JUDGE_REASON in annotator.get("response", response.id).text
    assert JUDGE_REASON in make_member("lead", Role.VIEWER).get("response", response.id).text
