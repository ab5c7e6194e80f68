"""Evaluating a model against its base on the held-out queries."""

import pytest

from tests.support.pages import get_page_text
from tests.support.samples import build_case
from tests.support.scripted_server import build_completion, build_default_reply, build_error_response


def build_reply(body):
    """Reply as the model "base", which only advises rest, or as "tuned", which adds water and knows the sums."""
    prompt = body["messages"][-1]["content"]
    if "unanswerable" in prompt:
        return build_error_response(400, "Too long")
    if body["model"] == "base":
        return build_completion("Rest.")
    if body["model"] != "tuned":
        return build_default_reply(body)
    if "sum" in prompt:
        answer = "It is 12."
    elif "Pick" in prompt:
        answer = "The answer is B."
    else:
        answer = "Rest and water."
    return build_completion(f"<think>4</think>{answer}")


@pytest.fixture
def evaluate_model(expert, project, connection, add_cases, server, run_queued_jobs):
    """Import three held-out sets, and return a function that evaluates "tuned" and returns the API's results."""
    add_cases(
        *(build_case(f"cold {number}", split="test", set="Health", responses=[]) for number in range(8)),
        *(
            {"id": f"m{number}", "prompt": f"The sum {number}?", "reference": "12", "split": "test", "set": "Sums"}
            for number in range(2)
        ),
        {"id": "exam", "prompt": "Pick one.", "reference": "C", "split": "validation"},
        build_case("trained on"),
        build_case("unanswerable", split="test", responses=[]),
    )
    base = project.connections.create(name="base", model="base", base_url=server.url)
    tuned = project.connections.create(name="tuned", model="tuned", base_url=server.url)
    server.script = build_reply

    def run_evaluation(**overrides):
        models = {"subject": tuned.id, "base": base.id, "judge": connection.id}
        sampling = {"max_tokens": 50, "per_query": 1, "temperature": 0}
        page = expert.post("new-evaluation", **models | sampling | overrides)
        run_queued_jobs()
        return expert.call_api("GET", f"evaluations/{page.context['evaluation'].id}").json()

    return run_evaluation


def test_each_set_has_the_metric_that_applies_to_it(evaluate_model):
    rows = [
        (metric["set"], metric["name"], metric["queries"], metric["base"]["value"], metric["value"]["value"])
        for metric in evaluate_model()["sets"]
    ]
    assert rows == [
        ("Health", "Rubric score", 8, 0.75, 1),
        ("Sums", "Final-answer accuracy", 2, 0, 1),
        ("Validation", "Multiple-choice accuracy", 1, 0, 0),
    ]


def test_sets_have_equal_weight_in_the_paired_average(evaluate_model):
    gain = evaluate_model()["average"]["gain"]
    assert gain["value"] == pytest.approx(1.25 / 3)
    assert gain["low"] < gain["value"] < gain["high"]


def test_each_criterion_has_its_gain(evaluate_model):
    gains = {metric["criterion"]: metric["gain"]["value"] for metric in evaluate_model()["criteria"]}
    assert gains == {"REST": 0, "WATER": 1, "HARM": 0}


def test_list_and_detail_pages_show_the_gain(evaluate_model, expert, project):
    evaluate_model()
    assert "+41.7" in get_page_text(expert.get("evaluations"))
    assert "+41.7" in get_page_text(expert.get("evaluation", project.evaluations.get().id))


def test_job_message_counts_the_failed_calls(evaluate_model):
    assert "The calls for 2 more failed" in evaluate_model()["job"]["message"]


def test_second_evaluation_without_a_base_repeats_only_the_failed_call(evaluate_model, server):
    evaluate_model()
    server.requests.clear()
    assert evaluate_model(base="")["average"]["gain"] is None
    assert len(server.requests) == 1


def test_form_explains_that_no_query_is_held_out(expert, add_cases):
    add_cases(build_case())
    assert "No validation or test query" in get_page_text(expert.get("new-evaluation"))
