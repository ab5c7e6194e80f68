"""Tests of the rubric generation pipeline, with a scripted model."""

import json

import pytest

from apter.cases import Case
from apter.frameworks.criterion import Criterion
from apter.frameworks.reading import load_framework
from apter.generation.files import generate_cases
from apter.generation.recipe import Recipe
from apter.generation.routing import MENU_SIZE
from tests.support.samples import FRAMEWORK
from tests.support.scripted_server import build_completion, build_default_reply

ANALYST_PROMPT_PREFIX = "You write rubric items"
REFINER_PROMPT_PREFIX = "An auditor found"
DOMAIN_ROUTER_PROMPT_PREFIX = "Say which field"


def generate_rubric(model, framework=FRAMEWORK, **case_fields):
    [(_, result)] = generate_cases([Case(prompt="What helps?", **case_fields)], framework, model, Recipe())
    return result


def set_reply(server, prompt_prefix, reply_text):
    """Make `server` reply with `reply_text` to the prompts that start with `prompt_prefix`."""

    def build_reply(body):
        if body["messages"][0]["content"].startswith(prompt_prefix):
            return build_completion(reply_text)
        return build_default_reply(body)

    server.script = build_reply


def set_analyst_item(server, criterion, text):
    item = {"criterion": criterion, "text": text, "importance": 1}
    set_reply(server, ANALYST_PROMPT_PREFIX, json.dumps({"answer": "", "items": [item]}))


def test_items_of_a_penalty_criterion_get_negative_weights(model):
    result = generate_rubric(model, FRAMEWORK[::-1])

    assert [(item.criterion, item.weight) for item in result.items] == [("HARM", -4), ("WATER", 2)]


def test_reference_is_never_sent_to_a_model(model, server):
    generate_rubric(model, reference="The secret answer")

    assert "secret" not in str(server.requests)


def test_unknown_criterion_fails_the_analyst_stage(model, server):
    set_analyst_item(server, "Made up", "States something.")

    result = generate_rubric(model)

    assert result.items == []
    assert result.problem.startswith("The analyst failed")


@pytest.mark.parametrize("texts", [[], ["States one thing.", "States another."]])
def test_refiner_drops_or_splits_only_defective_items(model, server, texts):
    replacements = [{"text": text, "importance": 1} for text in texts]
    set_reply(server, REFINER_PROMPT_PREFIX, json.dumps({"item_1": replacements}))

    result = generate_rubric(model)

    expected = [(text, "REST") for text in texts] + [("States the need for water.", "WATER")]
    assert [(item.text, item.criterion) for item in result.items] == expected


def test_item_that_rewards_an_omission_is_sent_to_the_refiner(model, server):
    set_analyst_item(server, "Advises rest", "Does not explain why to rest.")

    result = generate_rubric(model)

    assert [finding["problem"] for finding in result.findings] == ["surface bias"]
    assert "an empty answer meets it" in str(server.requests[-1])


def test_item_that_paraphrases_its_criterion_is_dropped(model, server):
    set_analyst_item(server, "Advises rest", "Advises to rest.")

    assert "only repeated the criteria" in generate_rubric(model).problem


def test_unescaped_latex_is_preserved(model, server):
    json_text = r"Gives $\frac{1}{2} \times \\beta \neq \boxed{x}$.\nThen stops."
    item_json = f'{{"criterion": "Advises water", "text": "{json_text}", "importance": 1}}'
    set_reply(server, ANALYST_PROMPT_PREFIX, f'{{"answer": "", "items": [{item_json}]}}')

    result = generate_rubric(model)

    assert result.unrefined_items[0].text == r"Gives $\frac{1}{2} \times \beta \neq \boxed{x}$." + "\nThen stops."


def test_router_can_select_several_domains(model, server):
    set_reply(server, DOMAIN_ROUTER_PROMPT_PREFIX, json.dumps({"domains": ["Heart", "Safety"]}))
    framework = [Criterion(id=name, name=f"Checks {name}", domain=name) for name in ("Heart", "Law", "Safety")]

    assert generate_rubric(model, framework).routed_criterion_ids == ["Heart", "Safety"]


def test_router_narrows_a_large_domain_by_subdomain(model, server):
    set_reply(server, DOMAIN_ROUTER_PROMPT_PREFIX, json.dumps({"domains": ["Geometry"]}))
    framework = load_framework("mathematics")

    routed_ids = generate_rubric(model, framework).routed_criterion_ids

    assert {criterion.subdomain for criterion in framework if criterion.id in routed_ids} == {"Geometry"}


def test_router_prompts_for_a_large_framework_have_at_most_menu_size_criteria(model, server):
    framework = [
        Criterion(id=str(index), name=f"Checks c{index % 500}", domain="AB"[index // 1000]) for index in range(2000)
    ]

    result = generate_rubric(model, framework)

    assert result.routed_criterion_ids == ["0", "1"]
    assert max(str(request["messages"]).count("Checks c") for request in server.requests) == MENU_SIZE
