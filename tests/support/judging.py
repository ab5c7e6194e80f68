"""Helpers for tests that judge responses and mine taxonomies."""

from judging.selectors.scores import get_scored_responses
from tests.support.samples import build_case

MINING_FORM_DATA = {"max_traces": 200, "per_query": 1, "max_tokens": 20}


def build_unjudged_case(key="cold", text="Get some rest."):
    """Build a case with the sample rubric and one response that has no verdicts."""
    return build_case(key, responses=[{"text": text}])


def get_scored_response(query):
    """Return the only response to `query`, with its effective verdicts."""
    [scored_response] = get_scored_responses(query.responses.all())
    return scored_response


def list_matching_query_keys(member, **filters):
    """Return the query key of each response that the response list shows to `member` under `filters`."""
    return [response.query.key for response in member.get("responses", **filters).context["page"]]
