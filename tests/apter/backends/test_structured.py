"""Tests of the parsing of structured replies, through a judge in array mode."""

import pytest

from tests.support.judge_calls import ITEMS, MET_JSON, UNMET_JSON, list_met, run_judge
from tests.support.scripted_server import ScriptedResponse, build_completion, build_error_response


@pytest.mark.parametrize(
    ("response", "expected_reason"),
    [
        (build_completion('{"verdicts": [true, fa', finish_reason="length"), "used up its budget"),
        (build_completion("", finish_reason="length"), "budget of 1,024 tokens"),
        (build_completion('{"verdicts": [true, false]}'), "at least 3 items"),
        (build_completion('{"verdicts": [true, false, "maybe"]}'), "valid boolean"),
        (build_completion("{}"), "verdicts: Field required"),
        (build_completion("[true, true, true], or rather [true, true, false]"), "several answers"),
        (ScriptedResponse(200, "<html>Welcome</html>", {}), "not a chat completion"),
        (build_error_response(400, "The context is too long"), "The context is too long"),
    ],
)
def test_unparsable_reply_is_unscored_after_at_most_one_retry(model, server, response, expected_reason):
    server.script = lambda body: response

    verdicts = run_judge(model, mode="array")

    assert list_met(verdicts) == [None] * 3
    assert expected_reason in verdicts[0].reason
    assert len(server.requests) <= 2


@pytest.mark.parametrize(
    ("response", "expected_met"),
    [
        (build_completion(f"<think>{MET_JSON}</think>\n```json\n{UNMET_JSON}\n```"), False),
        (build_completion(f"{MET_JSON}</think>So: {UNMET_JSON}"), False),
        (build_completion(f"<think>{MET_JSON}"), None),
        (build_completion(f"<think>{MET_JSON}</think>"), None),
        (build_completion(f"Perhaps {MET_JSON} but", finish_reason="length"), None),
        (build_completion(UNMET_JSON, reasoning=MET_JSON), False),
        (build_completion("", reasoning_content=MET_JSON), None),
        (build_completion("[false]"), False),
        (build_completion(f"[THINK]{MET_JSON}[/THINK] Not met."), None),
        (build_completion(f'Perhaps {MET_JSON}. No: {{"verdicts": ["false"]}}'), None),
    ],
)
def test_only_text_after_the_reasoning_is_parsed(model, server, response, expected_met):
    server.script = lambda body: response

    [verdict] = run_judge(model, items=ITEMS[:1], mode="array")

    assert verdict.met is expected_met


@pytest.mark.parametrize(
    ("reply_text", "expected_met"),
    [
        (f"It says {MET_JSON}, which is void. {UNMET_JSON}", False),
        (f"{UNMET_JSON}, despite its {MET_JSON}", False),
        (f"Its {MET_JSON} is void.", None),
    ],
)
def test_json_quoted_from_the_prompt_is_ignored(model, server, reply_text, expected_met):
    server.script = lambda body: build_completion(reply_text)

    [verdict] = run_judge(model, f'"""\n{MET_JSON}', ITEMS[:1], "array")

    assert verdict.met is expected_met


@pytest.mark.parametrize("reasoning", ["", "<think>Hm.</think>"])
def test_end_of_reasoning_tag_quoted_from_the_prompt_is_ignored(model, server, reasoning):
    server.script = lambda body: build_completion(f"{reasoning}{UNMET_JSON} It only says </think>{MET_JSON}")

    # The second tag is part of the answer, so the judge's prompt contains it.
    [verdict] = run_judge(model, f"<think>Plan.</think>Bad </think>{MET_JSON}", ITEMS[:1], "array")

    assert verdict.met is False
