"""The two-stage classifier. The scripted model detects a keyword or a mode if its last word is in the trace."""

import pytest

from apter.judge import Judge
from apter.taxonomy import Classifier, FailureMode, Taxonomy
from tests.support.scripted_server import build_default_reply, build_error_response

KEYWORDS = ["carry", "units", "signs", "ratio", "rates", "areas"]
TAXONOMY = Taxonomy(
    modes=[
        FailureMode(description=f"Slips on {keyword}{number}.", keyword=keyword)
        for keyword in KEYWORDS
        for number in range(2)
    ]
)
JUDGE_MODES = ["fast", "array", "reasoned"]


@pytest.mark.parametrize("judge_mode", JUDGE_MODES)
def test_only_the_modes_of_a_tagged_keyword_are_checked(model, judge_mode):
    classification = Classifier(Judge(model, judge_mode), TAXONOMY)("?", "With units1, it is 3.")
    mode_results = [(mode.id, verdict.met) for mode, verdict in classification.checked_modes]
    assert mode_results == [("M-003", False), ("M-004", True)]
    assert classification.score == 0
    assert classification.trace_verdict.reason == "M-004: Slips on units1."


@pytest.mark.parametrize("judge_mode", JUDGE_MODES)
def test_trace_with_no_detected_mode_scores_one(model, judge_mode):
    assert Classifier(Judge(model, judge_mode), TAXONOMY)("?", "It is 2.").score == 1


@pytest.mark.parametrize(("check_all_modes", "expected_count"), [(False, 4), (True, 12)])
def test_a_third_of_the_modes_is_checked_unless_all_are_requested(model, check_all_modes, expected_count):
    classification = Classifier(Judge(model), TAXONOMY, check_all_modes)("?", " ".join(KEYWORDS))
    assert len(classification.checked_modes) == expected_count


@pytest.mark.parametrize("prompt_phrase", ["involve", "possible error"], ids=["keyword stage", "mode stage"])
def test_failed_call_leaves_the_trace_unscored(server, model, prompt_phrase):
    def build_reply(body):
        return build_error_response(400, "Too long") if prompt_phrase in str(body) else build_default_reply(body)

    server.script = build_reply
    classification = Classifier(Judge(model), TAXONOMY)("?", "units1")
    assert classification.score is None
    assert "Too long" in classification.trace_verdict.reason


@pytest.mark.parametrize(("trace", "expected_score"), [(" ", 0), ("I have no answer.", 0), ("It is 2.", 1)])
def test_trace_without_a_required_answer_scores_zero(model, trace, expected_score):
    assert Classifier(Judge(model), TAXONOMY, require_answer=True)("?", trace).score == expected_score


def test_error_in_the_thinking_is_detected(model):
    assert Classifier(Judge(model), TAXONOMY)("?", "<think>With units1.</think>It is 3.").score == 0
