"""The individual checks of a preflight. Each result is stored as a finding."""

import random
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

from annotation.selectors.agreement import LabelSet, measure_overall_agreement
from apter.answers import get_answer_kind
from apter.backends import LOCAL_EXTRA_MESSAGE
from apter.backends.base import Messages, Request, build_user_messages
from apter.backends.scheduler import generate_reply, run_tasks
from apter.errors import ApterError, InvalidInputError
from apter.rubric_checks import find_high_empty_response_score
from apter.text import format_count
from apter.training.config import RunConfig
from judging.models import Judge
from judging.verdict_cache import ProjectVerdictCache
from rubrics.models import Query, Rubric
from rubrics.selectors.items import get_items_by_rubric
from training.models import RunPreflight
from training.rewards import build_reward_scorer
from training.selectors.cost_estimate import estimate_judge_cost
from workspace.db.batches import iter_chunks
from workspace.jobs.context import JobContext
from workspace.model_allowlist import validate_model_source
from workspace.models import Connection

MAX_LISTED_QUERIES = 5
PROBE_RUBRIC_COUNT = 3
PROBE_RESPONSE = "I cannot say."

FindingLevel = Literal["ok", "warn", "stop"]


class PreflightFinding(TypedDict):
    """An element of `RunPreflight.findings`. The level "stop" prevents the launch."""

    level: FindingLevel
    text: str
    queries: list[int]
    """The IDs of up to `MAX_LISTED_QUERIES` affected queries."""


class QueryExclusion(NamedTuple):
    """The queries that one check excludes from the run."""

    query_ids: list[int]
    reason: str
    """Completes the phrase "3 queries ..."."""
    success_message: str
    """Shown if `query_ids` is empty."""

    def to_finding(self) -> PreflightFinding:
        if not self.query_ids:
            return build_finding("ok", self.success_message)
        text = f"Excluded: {format_count(len(self.query_ids), 'query')} {self.reason}."
        return build_finding("warn", text, self.query_ids)


def build_finding(level: FindingLevel, text: str, query_ids: Sequence[int] = ()) -> PreflightFinding:
    return {"level": level, "text": text, "queries": list(query_ids[:MAX_LISTED_QUERIES])}


def find_excluded_queries(preflight: RunPreflight, queries: list[Query]) -> list[QueryExclusion]:
    """Find the `queries` that are too long, duplicate a held-out query, or lack a reference that the reward needs."""
    exclusions = [
        QueryExclusion(
            _find_overlong_query_ids(preflight, queries),
            reason="too long for the policy's context",
            success_message="Every prompt fits the policy's context, with a whole rollout.",
        ),
        QueryExclusion(
            _find_leaked_query_ids(preflight, queries),
            reason="that the validation or test split has too",
            success_message="No query is also held out.",
        ),
    ]
    if preflight.config.reward == "answer":
        exclusion = QueryExclusion(
            [query.id for query in queries if not get_answer_kind(query.reference)],
            reason="with no reference that a rule can check",
            success_message="Every query has a reference.",
        )
        exclusions.append(exclusion)
    return exclusions


def check_empty_response_score(queries: list[Query]) -> PreflightFinding:
    """Warn about the `queries` whose rubric would give an empty response a high score."""
    exploitable_ids = []
    for batch in iter_chunks(queries):
        items_by_rubric = get_items_by_rubric(query.rubric_id for query in batch)
        for query in batch:
            items = [item.to_case_item() for item in items_by_rubric[query.rubric_id]]
            if find_high_empty_response_score(items):
                exploitable_ids.append(query.id)
    if not exploitable_ids:
        return build_finding("ok", "No rubric seems to reward an empty answer.")
    rubric_count = format_count(len(exploitable_ids), "rubric")
    text = f"An empty answer would score 50% or more on {rubric_count}. Training would reward saying nothing."
    return build_finding("warn", text, exploitable_ids)


def check_judge_responds(preflight: RunPreflight, rubric_ids: list[int], context: JobContext) -> PreflightFinding:
    """Score `PROBE_RESPONSE` on a few of `rubric_ids`, to verify that the judge returns verdicts."""
    sampled_ids = random.Random(0).sample(rubric_ids, min(PROBE_RUBRIC_COUNT, len(rubric_ids)))
    rubrics_by_id = Rubric.objects.select_related("query").in_bulk(sampled_ids)
    try:
        scorer = build_reward_scorer(preflight, rubrics_by_id, context, ProjectVerdictCache(preflight.project))
        tasks = (scorer.score_rollout(rubric, PROBE_RESPONSE) for rubric in rubrics_by_id.values())
        results = [scored.result for scored in run_tasks(tasks, scorer.models, context.send_heartbeat)]
    except ApterError as error:
        return build_finding("stop", f"The judge does not answer. {error}")

    unscored = [result for result in results if result.score is None]
    if unscored:
        text = f"The judge left {len(unscored)} of {len(results)} test answers unscored. {unscored[0].reason}"
        return build_finding("stop" if len(unscored) == len(results) else "warn", text)
    if preflight.judge.taxonomy_id and any(result.score for result in results):
        text = f"The judge passes “{PROBE_RESPONSE}”, so training may teach the policy to give up."
        return build_finding("warn", text)
    return build_finding("ok", "The judge answers.")


def check_judge_trust(judge: Judge) -> PreflightFinding:
    """Warn unless the blind labels show that `judge` is trusted."""
    agreement = measure_overall_agreement(LabelSet(judge.project).compare_with_judge(judge))
    if agreement.trusted:
        return build_finding("ok", f"The judge is trusted, on {format_count(agreement.n, 'blind check')}.")
    if agreement.trusted is None:
        text = f"The blind checks so far ({agreement.n:,}) do not decide whether the judge can be trusted."
        return build_finding("warn", text)
    text = "The judge is not trusted. RL will learn its errors, and the trust gate will block repairs."
    return build_finding("warn", text)


def check_judge_cost(preflight: RunPreflight, queries: list[Query]) -> PreflightFinding:
    """Report the estimated judge usage on `queries`, with a warning if it exceeds a spending cap."""
    estimate = estimate_judge_cost(preflight, queries)
    text = (
        f"{format_count(estimate.rollout_count, 'rollout')} take about {estimate.call_count:,.0f} calls to the judge, "
        f"and up to {estimate.input_tokens:,.0f} tokens"
    )
    text += f", at a cost of up to {estimate.cost:,.2f}." if estimate.cost else "."
    if estimate.cost > estimate.spending_cap:
        return build_finding("warn", f"{text} It would pause at the cap of {estimate.spending_cap:g}.")
    return build_finding("ok", text)


def check_repairer_responds(repairer: Connection, config: RunConfig, context: JobContext) -> PreflightFinding:
    """Send one short request to `repairer`, to verify that it generates a reply."""
    request = Request(build_user_messages("Say hello."), 4)
    try:
        model = context.model_clients.open_model(repairer)
        [reply] = run_tasks([generate_reply(model, request)], [], context.send_heartbeat)
    except ApterError as error:
        return build_finding("stop", f"{repairer.name} does not answer. {error}")
    if reply.error:
        return build_finding("stop", f"{repairer.name} does not answer. {reply.error}")
    max_calls = format_count(config.repair_samples, "call")
    text = f"{repairer.name} answers. A repair takes up to {max_calls} to it for each criterion."
    return build_finding("ok", text)


def _find_overlong_query_ids(preflight: RunPreflight, queries: list[Query]) -> list[int]:
    """Return the IDs of the `queries` that the policy cannot encode with space left for a whole rollout."""
    # These modules import torch, which is optional and which the web process must not load.
    try:
        from apter.backends.local.loading import load_model
        from apter.training.policy import find_unencodable_prompts
    except ModuleNotFoundError:
        raise InvalidInputError(LOCAL_EXTRA_MESSAGE) from None

    validate_model_source(preflight.project, preflight.policy, "")
    model = load_model(preflight.policy, on_meta_device=True)
    prompts_by_id = {query.id: query.prompt for query in queries}
    max_tokens = preflight.config.max_completion_length
    return list(find_unencodable_prompts(preflight.policy, model, prompts_by_id, max_tokens))


def _find_leaked_query_ids(preflight: RunPreflight, queries: list[Query]) -> list[int]:
    """Return the IDs of the `queries` whose normalized prompt also occurs in the validation or test split."""
    held_out_prompts = preflight.project.queries.exclude(split="train").values_list("prompt", flat=True)
    held_out_texts = {_normalize_prompt(prompt) for prompt in held_out_prompts}
    return [query.id for query in queries if _normalize_prompt(query.prompt) in held_out_texts]


def _normalize_prompt(prompt: Messages) -> str:
    """Return the words and operators of the user messages, without letter case, spacing or punctuation."""
    user_text = " ".join(message["content"] for message in prompt if message["role"] == "user")
    return " ".join(re.findall(r"\w+|[-+*/^=<>]", user_text.casefold()))
