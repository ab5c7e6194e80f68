"""Tests of the fallback from a JSON schema that the server rejects."""

import json

import pytest

from apter.backends import open_model
from apter.backends.base import ModelSpec, Request, build_user_messages
from apter.backends.server.schema_fallback import SchemaFallback
from apter.generation.schemas import build_draft_schema, build_link_schema, build_routing_schema
from tests.support.judge_calls import ITEMS, MET_JSON, list_met, run_judge
from tests.support.scripted_server import build_completion, build_error_response

QUOTED_LABELS = ('Says "rest"', "Names a dose")


def reject_schemas_containing(text, reply_text=MET_JSON, message="Invalid schema"):
    """Return a server script that answers 400 if the JSON of `response_format` contains `text`."""

    def build_reply(body):
        if "response_format" in body and text in json.dumps(body["response_format"]):
            return build_error_response(400, message)
        return build_completion(reply_text)

    return build_reply


def submit_request(model, schema):
    return model.generate(Request(build_user_messages("Choose."), 20, schema=schema.model_json_schema()))


def get_sent_properties(body):
    return body["response_format"]["json_schema"]["schema"]["properties"]


@pytest.mark.parametrize("message", ["Invalid schema: maxItems is not supported", "Invalid argument"])
def test_rejected_limits_move_to_the_description(model, server, message):
    server.script = reject_schemas_containing('"maxItems"', '{"verdicts": [true, false, true]}', message)

    verdicts = run_judge(model, mode="array")

    assert list_met(verdicts) == [True, False, True]
    assert get_sent_properties(server.requests[-1])["verdicts"]["description"] == "minItems: 3. maxItems: 3."


def test_accepted_simplification_is_used_for_other_schemas(model, server):
    server.script = reject_schemas_containing('"maxItems"')
    submit_request(model, build_routing_schema(("Law", "Art"))).result()
    server.requests.clear()

    submit_request(model, build_draft_schema(("Law", "Art"))).result()

    assert len(server.requests) == 1


def test_rejected_enum_is_omitted_and_the_limits_are_kept(model, server):
    server.script = reject_schemas_containing('\\"')

    submit_request(model, build_routing_schema(QUOTED_LABELS)).result()

    expected = {"items": {"type": "string"}, "maxItems": 5, "minItems": 0, "title": "Criteria", "type": "array"}
    assert get_sent_properties(server.requests[-1])["criteria"] == expected


def test_schema_is_omitted_only_where_every_variant_was_rejected(model, server):
    server.script = reject_schemas_containing("Routing")
    rejected_schema = build_routing_schema(("Law", "Art"))

    for schema in (rejected_schema, rejected_schema, build_link_schema(("Law", "Art"))):
        submit_request(model, schema).result()

    assert ["response_format" in body for body in server.requests] == [True, True, False, False, True]


@pytest.mark.parametrize("rejected_text", ['"maxItems"', "Verdicts"])
def test_reply_is_validated_against_the_full_schema(model, server, rejected_text):
    server.script = reject_schemas_containing(rejected_text, MET_JSON)

    verdicts = run_judge(model, mode="array")

    assert list_met(verdicts) == [None] * 3
    assert "at least 3 items" in verdicts[0].reason


def test_many_concurrent_rejections_are_not_fatal(server):
    model = open_model(ModelSpec("m", server.url, concurrency=12))
    server.delay = 0.1
    server.script = reject_schemas_containing("Routing")

    futures = [submit_request(model, build_routing_schema(QUOTED_LABELS)) for _ in range(12)]

    assert [future.result().text for future in futures] == [MET_JSON] * 12


@pytest.mark.parametrize(
    "response",
    [
        build_error_response(400, "The maximum context length is 10 tokens"),
        build_error_response(400, "The response was filtered", code="content_filter"),
    ],
)
def test_rejected_prompt_is_not_sent_again(model, server, response):
    server.queued = [response]

    assert list_met(run_judge(model, items=ITEMS[:1], mode="array")) == [None]


def test_request_that_fails_with_every_variant_does_not_simplify_later_ones(model, server):
    server.queued = [build_error_response(400, "Invalid argument")] * 3
    run_judge(model, mode="array")

    run_judge(model, mode="array")

    assert server.requests[3] == server.requests[0]


def test_property_named_like_a_keyword_is_kept():
    schema = {"properties": {"maximum": {"anyOf": [{"type": "string", "maxLength": 5}]}}}

    variants = SchemaFallback().list_variants(schema)

    expected = {"properties": {"maximum": {"anyOf": [{"type": "string", "description": "maxLength: 5."}]}}}
    assert [variant.schema for variant in variants] == [schema, expected, None]
