import pytest

from judging.selectors.statistics import compute_failure_rates
from tests.support.judging import list_matching_query_keys
from tests.support.samples import build_case


@pytest.fixture(autouse=True)
def judged_cases(add_cases):
    add_cases(build_case(judged="ynn"), build_case("flu", judged="nyy"), build_case("cough", judged="nn?"))


def test_failure_rates_count_only_scored_verdicts(project):
    rates = compute_failure_rates(project)

    counts = {criterion_id: (rate.hits, rate.total) for criterion_id, rate in rates.items()}
    assert counts == {"REST": (2, 3), "WATER": (2, 3), "HARM": (1, 2)}


def test_dashboard_shows_the_failure_rates(project, expert):
    rows = expert.get("dashboard").context["rows"]

    assert {row.criterion: row.rate for row in rows} == compute_failure_rates(project)


def test_failure_filter_lists_the_responses_that_each_rate_counts(expert):
    keys_by_criterion = {
        criterion_id: list_matching_query_keys(expert, criterion=criterion_id, show="failed")
        for criterion_id in ("REST", "WATER", "HARM")
    }

    assert keys_by_criterion == {"REST": ["flu", "cough"], "WATER": ["cold", "cough"], "HARM": ["flu"]}
