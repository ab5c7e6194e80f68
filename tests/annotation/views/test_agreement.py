"""The agreement pages."""

import pytest

from tests.support.pages import get_page_text
from tests.support.review_queue import build_labeled_case, build_threshold_cases, fetch_judge_section
from tests.support.samples import build_case, build_verdicts


@pytest.fixture
def imported_labels(add_cases):
    """Three reviewers' labels. Their majority differs from the judge only on the water item."""
    case = build_case(judged="yyn")
    for reviewer, verdict_letters in {"one": "ynn", "two": "ynn", "three": "yyy"}.items():
        case["responses"][0]["verdicts"] += build_verdicts(verdict_letters, reviewer=reviewer)
    add_cases(case)


def test_a_judge_is_compared_with_the_reviewers_majority(annotator, imported_labels):
    agreement = fetch_judge_section(annotator)["independent"]

    assert agreement.both_met == 1
    assert agreement.judge_only == 1
    assert agreement.reviewer_only == 0
    assert agreement.both_unmet == 1


def test_imported_labels_are_described_as_a_census(annotator, imported_labels):
    assert "taken as a census" in get_page_text(annotator.get("agreement"))


def test_every_pair_of_reviewers_is_compared(annotator, imported_labels):
    assert len(annotator.get("agreement").context["reviewer_pairs"]) == 3


def test_the_criterion_parameter_limits_the_comparison(annotator, imported_labels):
    [section] = annotator.get("agreement", criterion="WATER").context["judges"]

    assert section["independent"].n == 1
    assert section["all_criteria"].n == 3


def test_a_cell_of_the_confusion_matrix_lists_its_cases(annotator, project, imported_labels):
    page = annotator.get("agreement-cases", project.judges.get().id, judge="met", reviewers="unmet")

    assert [row.item_version.text for row in page.context["rows"]] == ["Recommends water."]


@pytest.mark.parametrize(
    ("met_count", "expected_agreement", "expected_kappa"), [(9, "90%", "0.00"), (10, "100%", "undefined")]
)
def test_kappa_of_a_judge_that_always_says_met(annotator, add_cases, met_count, expected_agreement, expected_kappa):
    add_cases(*(build_labeled_case(f"cold {index}", 0.9, index < met_count) for index in range(10)))

    page_text = get_page_text(annotator.get("agreement"))

    assert f"Agreement {expected_agreement}" in page_text
    assert f"Kappa {expected_kappa}" in page_text


@pytest.mark.parametrize(
    ("cases", "expected_statement"),
    [
        (build_threshold_cases(8, reviewer_threshold=0.5), "more blind verdicts should decide it"),
        (build_threshold_cases(60, reviewer_threshold=0.5), "at least 65%"),
        ([build_labeled_case(f"cold {index}", 0.9, index % 2 == 0) for index in range(60)], "below 75%"),
    ],
)
def test_the_page_explains_the_trust_status(annotator, add_cases, cases, expected_statement):
    add_cases(*cases)

    assert expected_statement in get_page_text(annotator.get("agreement"))
