"""Project-wide aggregates that depend on labels."""

from annotation.selectors.aggregates import get_corrected_failure_rates
from tests.support.review_queue import build_labeled_case


def test_blind_labels_correct_a_lenient_judges_failure_rate(annotator, add_cases, project):
    labeled_cases = [build_labeled_case(f"cold {index}", 0.9, index % 2 == 0) for index in range(40)]
    unlabeled_cases = [build_labeled_case(f"flu {index}", 0.9, None) for index in range(80)]
    add_cases(*labeled_cases, *unlabeled_cases)

    [row] = annotator.get("dashboard").context["rows"]

    assert row.rate.hits == 20
    assert row.corrected.failure_count == 0
    assert row.corrected.estimate.value == 0.5
    assert row.corrected.label_count == 40


def test_a_large_project_reads_the_same_corrected_rates_from_the_cache(add_cases, project):
    add_cases(*(build_labeled_case(f"cold {index}", 0.9, index % 2 == 0) for index in range(10)))
    uncached_rates = get_corrected_failure_rates(project)

    project.is_large = True

    assert get_corrected_failure_rates(project) == uncached_rates


def test_cached_rates_of_small_groups_are_hidden_during_a_blind_check(add_cases, project):
    query = add_cases(*(build_labeled_case(f"cold {index}", 0.9, index % 2 == 0) for index in range(10)))
    project.is_large = True

    result = get_corrected_failure_rates(project, "", [query.responses.get().id])

    assert result.rates == []
