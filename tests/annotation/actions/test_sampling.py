"""The tasks that each stream samples: prioritized review, the audit, and disputes."""

import pytest

from annotation.models import Label
from judging.models import EffectiveVerdict
from tests.support.pages import get_page_text
from tests.support.review_queue import (
    build_single_item_case,
    configure_review_queue,
    fetch_assigned_reviews,
    fetch_judge_section,
    get_query_status,
    review_query,
    submit_review,
)
from tests.support.samples import build_case, build_verdicts
from workspace.models import Role


@pytest.fixture
def tied_query(annotator, second_annotator, add_cases, project):
    """A query with tied blind labels. The second reviewer then accepted the judge's verdict, which is met."""
    query = add_cases(build_single_item_case())
    configure_review_queue(project, overlap=2)
    [first_review] = fetch_assigned_reviews(annotator, "blind")
    submit_review(annotator, first_review, "met")
    [second_review] = fetch_assigned_reviews(second_annotator, "blind")
    submit_review(second_annotator, second_review, "unmet")
    submit_review(second_annotator, second_review, "met")
    return query


def test_prioritized_review_starts_with_the_verdict_that_the_text_contradicts(annotator, add_cases):
    consistent_cases = [build_case(f"cold {index}") for index in range(6)]
    add_cases(*consistent_cases, build_case("flu", "Get some rest, and water.", "ynn"))

    task = fetch_assigned_reviews(annotator)[0].task

    assert task.response.query.key == "flu"
    assert [item_version.text for item_version in task.item_versions.all()] == ["Recommends water."]


def test_a_fifth_of_the_items_are_audited_with_their_inclusion_probability(annotator, add_cases):
    add_cases(*(build_single_item_case(f"cold {index}") for index in range(40)))

    for _ in range(20):
        submit_review(annotator, fetch_assigned_reviews(annotator)[0], "met")

    inclusions = list(Label.objects.filter(stream="audit").order_by("id").values_list("inclusion", flat=True))
    max_sampling_key = (
        EffectiveVerdict.objects.filter(response__tasks__stream="audit").latest("sampling_key").sampling_key
    )
    assert Label.objects.count() == 20
    assert len(inclusions) == 4
    assert inclusions[0] == pytest.approx(max_sampling_key)
    assert all(0 < inclusion <= inclusions[0] for inclusion in inclusions)


def test_the_audit_continues_from_the_inclusion_probability_of_imported_labels(annotator, add_cases):
    audited_case = build_single_item_case("flu")
    audited_case["responses"][0]["verdicts"] += build_verdicts("y", reviewer="one", stream="audit", inclusion=0.9)
    add_cases(audited_case, *(build_single_item_case(f"cold {index}") for index in range(20)))

    assert fetch_assigned_reviews(annotator, "blind")[0].task.inclusion > 0.9


def test_an_experts_verdict_resolves_a_dispute(annotator, second_annotator, expert, add_cases):
    query = add_cases(build_single_item_case())
    review_query(annotator, query, "met")
    review_query(second_annotator, query, "unmet")

    submit_review(expert, fetch_assigned_reviews(expert, "disputes")[0], "unmet")

    assert get_query_status(query).verdicts == [("Recommends rest.", False)]
    assert fetch_assigned_reviews(expert, "disputes") == []


def test_a_blind_tie_measures_the_judge_only_after_its_adjudication(expert, tied_query):
    assert "tied on 1 item" in get_page_text(expert.get("agreement"))

    submit_review(expert, fetch_assigned_reviews(expert, "disputes")[0], "unmet")

    assert fetch_judge_section(expert)["independent"].judge_only == 1


def test_another_experts_verdict_replaces_an_adjudication(expert, make_member, tied_query):
    submit_review(expert, fetch_assigned_reviews(expert, "disputes")[0], "unmet")

    review_query(make_member("other", Role.EXPERT), tied_query, "met")

    assert get_query_status(tied_query).verdicts == [("Recommends rest.", True)]
