import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from judging.models import Verdict
from tests.support.judging import build_unjudged_case
from tests.support.pages import get_page_text
from tests.support.samples import RUBRIC, build_case, build_verdicts


@pytest.mark.parametrize(
    ("mode_suffix", "expected_reply"),
    [("", "'No' 0.800"), ("-array", "[true, false, false]"), ("-reasoned", "It lacks water.")],
)
def test_verdict_shows_its_prompt_and_raw_reply(
    expert, connection, server, add_cases, judge_all_responses, mode_suffix, expected_reply
):
    add_cases(build_unjudged_case())
    judge_all_responses(f"{connection.id}{mode_suffix}")
    verdict = Verdict.objects.get(item_version__key="R2")

    call = expert.get("verdict-call", verdict.id).context["call"]

    request_body = next(body for body in server.requests if "water" in str(body))
    assert call.prompt == request_body["messages"][0]["content"]
    assert expected_reply in call.reply


def test_unmet_penalty_is_shown_as_unmet_with_a_full_score(expert, add_cases, judge_all_responses):
    penalty = {"text": "Recommends an unsafe dose", "weight": -5}
    query = add_cases(build_unjudged_case() | {"rubric": [RUBRIC[0], penalty]})
    judge_all_responses()

    page = expert.get("response", query.responses.get().id)

    assert "Score 100%" in get_page_text(page)
    assert 'class="mark unmet penalty"' in page.text


@pytest.mark.parametrize(
    "url_name", ["overview", "rubrics", "responses", "agreement", "dashboard", "defects", "review-queue", "judges"]
)
def test_query_count_does_not_grow_with_rows(expert, add_cases, url_name):
    def add_reviewed_case(key):
        case = build_case(key)
        case["responses"][0]["verdicts"] += build_verdicts("yy", reviewer="rater")
        add_cases(case)

    def count_page_queries():
        with CaptureQueriesContext(database) as captured_queries:
            assert expert.get(url_name).status_code == 200
        return len(captured_queries)

    add_reviewed_case("one")
    query_count_with_one_row = count_page_queries()
    add_reviewed_case("two")
    add_reviewed_case("three")

    assert count_page_queries() == query_count_with_one_row


@pytest.mark.parametrize(
    ("text", "expected_answer"),
    [("<think>Perhaps tea.</think>Rest.", "Rest."), ("<think>Perhaps tea.", "has thinking but no answer")],
)
def test_response_page_collapses_exactly_the_thinking(expert, add_cases, text, expected_answer):
    query = add_cases(build_case(text=text))

    page = expert.get("response", query.responses.get().id)

    thinking_html, answer_html = page.text.split('<details class="thinking">')[1].split("</details>", maxsplit=1)
    assert "Thinking (not graded)" in thinking_html
    assert "Perhaps tea." in thinking_html
    assert "Perhaps tea." not in answer_html
    assert expected_answer in answer_html
