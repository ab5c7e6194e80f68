"""Selects responses for supervised fine-tuning, in TRL's conversational prompt-completion format."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from judging.selectors.responses import get_non_rollout_responses
from judging.selectors.scores import get_scored_responses
from rubrics.models import Query
from training.models import SftSample
from training.selectors.queries import get_trainable_queries
from workspace.db.batches import iter_batches
from workspace.models import Project

DEFAULT_MIN_SCORE = 0.8


def iter_sft_examples(project: Project, queries: QuerySet[Query], min_score: float) -> Iterator[dict[str, Any]]:
    """Yield, for the trainable ones of `queries`, the best response from `min_score` up and the samples of runs."""
    trainable_queries = get_trainable_queries(project).filter(id__in=queries.values("id"))
    for batch in iter_batches(trainable_queries):
        prompts = {query.id: query.prompt for query in batch}
        best_texts = _get_best_texts(project, batch, min_score)
        accepted_samples = SftSample.objects.filter(rubric__current_for__in=batch, rejection_reason="")
        sample_texts = accepted_samples.exclude(verdicts=[]).order_by("id").values_list("rubric__query", "text")
        for query_id, text in dict.fromkeys([*best_texts.items(), *sample_texts]):
            yield {"prompt": prompts[query_id], "completion": [{"role": "assistant", "content": text}]}


def _get_best_texts(project: Project, queries: list[Query], min_score: float) -> dict[int, str]:
    """Return, by query ID, the text of the best-scoring response that is complete and not known to be incorrect."""
    complete_responses = get_non_rollout_responses(project).filter(query__in=queries, cut_off=False)
    candidates = complete_responses.exclude(correct=False).exclude(text="")
    passing = [
        scored
        for scored in get_scored_responses(list(candidates))
        if scored.score is not None and scored.score >= min_score
    ]
    passing.sort(key=lambda scored: scored.score or 0)
    # A later, higher-scoring response of the same query replaces an earlier one.
    return {scored.response.query_id: scored.response.text for scored in passing}
