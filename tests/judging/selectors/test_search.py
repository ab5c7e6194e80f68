import pytest

from tests.support.judging import list_matching_query_keys
from tests.support.samples import RUBRIC, build_case


@pytest.mark.parametrize(
    ("filters", "expected_keys"),
    [
        ({"least": 75}, ["cold", "flu"]),
        ({"most": 0}, ["cough", "burn"]),
        ({"least": 0, "most": 80}, ["cold", "burn"]),
        ({"show": "met", "criterion": "WATER"}, ["flu", "rash"]),
        ({"show": "unmet", "criterion": "REST", "text": "COUGH", "model": "base"}, ["cough"]),
    ],
)
def test_responses_are_filtered_by_score_verdict_and_criterion(expert, add_cases, filters, expected_keys):
    add_cases(
        build_case(judged="ynn"),
        build_case("flu", judged="yyn"),
        build_case("cough", judged="nny"),
        build_case("rash", judged="yy?"),
        build_case("burn", judged="y", rubric=[RUBRIC[2] | {"id": "R1"}]),
    )

    assert list_matching_query_keys(expert, **filters) == expected_keys
