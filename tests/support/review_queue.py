"""Helpers that send the same requests as the review queue's script, and cases to review."""

import random
from typing import NamedTuple

from annotation.models import Review, ReviewQueue
from judging.selectors.scores import get_scored_responses
from rubrics.selectors.queries import get_queries_with_state
from tests.support.samples import RUBRIC, build_case, build_verdicts

JUDGE_REASON = "Judged in these words."


class QueryStatus(NamedTuple):
    state: str
    verdicts: list[tuple[str, bool | None]]
    """The text and the effective verdict of each item, for the query's first response."""


def configure_review_queue(project, **settings):
    ReviewQueue.objects.update_or_create(project=project, defaults=settings)


def fetch_assigned_cards(member, queue="mixed"):
    """Return the `id` and the `card` HTML of each review that `queue` assigns to `member`."""
    return member.post("assign-reviews", queue=queue).json()["hand"]


def fetch_assigned_reviews(member, queue="mixed"):
    return [Review.objects.get(id=assigned["id"]) for assigned in fetch_assigned_cards(member, queue)]


def start_review(member, query):
    """Start a review of the whole rubric on the first response of `query`, as the response's page does."""
    page = member.post("start-response-review", query.responses.first().id)
    return Review.objects.get(id=page.request["QUERY_STRING"].removeprefix("review="))


def submit_review(member, review, *choices, **fields):
    """Post `choices` for the task's items, in the rubric's order, with the form's other `fields`. Returns the JSON.

    A choice is "met", "unmet", or a dict of the item's fields, which by default flags the item as defective.
    """
    items = review.task.rubric.items.filter(item_version__in=review.task.item_versions.all())
    for item, choice in zip(items, choices, strict=False):
        item_fields = {"choice": choice} if isinstance(choice, str) else {"choice": "faulty"} | choice
        fields |= {f"{item.item_version_id}-{name}": value for name, value in item_fields.items()}
    return member.post("review", review.id, **fields).json()


def review_query(member, query, *choices, **fields):
    return submit_review(member, start_review(member, query), *choices, **fields)


def report_rubric_defect(member, query, note):
    return review_query(member, query, rubric_faulty="on", rubric_note=note)


def get_query_status(query):
    current_query = get_queries_with_state(query.project).get(id=query.id)
    [scored_response] = get_scored_responses(current_query.responses.all()[:1])
    verdicts = [(result.item.item_version.text, result.met) for result in scored_response.item_results]
    return QueryStatus(current_query.state, verdicts)


def fetch_judge_section(member):
    """Return the agreement page's data for the project's only judge."""
    [section] = member.get("agreement").context["judges"]
    return section


def build_single_item_case(case_id="cold", judged="y", criterion="REST"):
    """Build a case with one item, whose verdict has the reason `JUDGE_REASON`."""
    case = build_case(case_id, judged=judged, rubric=[RUBRIC[0] | {"criterion": criterion}])
    case["responses"][0]["verdicts"][0]["reason"] = JUDGE_REASON
    return case


def build_labeled_case(case_id, probability, reviewer_met):
    """Build a case with one item, the judge's `probability` of met, and a blind label unless `reviewer_met` is None."""
    case = build_case(case_id, judged="y" if probability >= 0.5 else "n", rubric=RUBRIC[:1])
    verdicts = case["responses"][0]["verdicts"]
    verdicts[0]["p"] = probability
    if reviewer_met is not None:
        verdicts += build_verdicts("y" if reviewer_met else "n", reviewer="one")
    return case


def build_threshold_cases(case_count, reviewer_threshold):
    """Build labeled cases. The judge says met from probability 0.5, and the reviewer above `reviewer_threshold`."""
    probabilities = [random.Random(seed).uniform(0.05, 0.95) for seed in range(case_count)]
    return [
        build_labeled_case(f"cold {index}", probability, probability > reviewer_threshold)
        for index, probability in enumerate(probabilities)
    ]
