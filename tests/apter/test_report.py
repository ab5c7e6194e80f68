"""The report on a case file."""

from apter.cases import Case
from apter.report import report
from tests.support.samples import build_case, build_verdicts


def get_scores(case_data):
    return [row["score"] for row in report([Case.model_validate(case_data)])["scores"]]


def test_response_under_defective_rubric_has_no_score():
    case_data = build_case()
    case_data["responses"][0]["verdicts"].append({"item": "R1", "reviewer": "one", "met": None, "defect": "criterion"})
    assert get_scores(case_data) == [None]


def test_rollout_is_omitted_from_scores():
    case_data = build_case()
    case_data["responses"][0]["rollout"] = True
    assert get_scores(case_data) == []


def test_agreement_excludes_ties_and_unscored_verdicts():
    case_data = build_case(judged="yn?")
    case_data["responses"][0]["verdicts"] += build_verdicts("yyn", reviewer="one")
    case_data["responses"][0]["verdicts"] += build_verdicts("ynn", reviewer="two")
    assert report([Case.model_validate(case_data)]) == {
        "scores": [{"query": "cold", "response": "a", "judge": "first", "score": None}],
        "judges": {"first": {"n": 1, "agreement": 1, "kappa": None, "macro_f1": 1, "trusted": None}},
    }
