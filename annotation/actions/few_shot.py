"""Few-shot judge versions, whose examples are reviewers' corrections."""

from collections import defaultdict
from typing import Any

from django.db.models import F, QuerySet

from annotation.selectors.verdicts import build_contradiction_filter, build_reason_subquery
from apter.judge.guidance import FewShotExample, Guidance, ReviewerNote
from apter.review.overlap import PassageMatcher, split_sentences
from apter.text import compute_digest
from apter.thinking import split_thinking
from judging.actions.judge_versions import create_guided_judge
from judging.models import Judge
from judging.selectors.verdicts import get_effective_verdicts

MAX_EXAMPLES_PER_CRITERION = 3
MAX_EXAMPLE_LENGTH = 400


def supports_few_shot(judge: Judge) -> bool:
    """Return whether `judge` is a single model that this site can call."""
    return not judge.member_ids and judge.can_run


def create_few_shot_judge(judge: Judge) -> Judge:
    """Create a version of `judge` with its corrected verdicts as examples. Returns `judge` itself if it has none.

    A criterion with corrections gets new examples in place of its old ones. Other criteria keep theirs.
    """
    new_guidance = defaultdict[str, Guidance](Guidance)
    tuning_keys = set(judge.tuning_keys)
    for correction in _get_corrections(judge).iterator():
        guidance = new_guidance[correction.criterion]
        if len(guidance.precedents) >= MAX_EXAMPLES_PER_CRITERION:
            continue
        response = correction.response
        graded_text = response.text if judge.taxonomy_id else split_thinking(response.text).answer
        item_text = correction.item_version.text
        prompt_digest = compute_digest(response.query.prompt)
        example = FewShotExample(
            source=prompt_digest,
            item=item_text[:MAX_EXAMPLE_LENGTH],
            passage=_extract_passage(response.query.text, graded_text, item_text),
            met=correction.reviewer_verdict,
        )
        guidance.precedents.append(example)
        if correction.reason:
            guidance.notes.append(ReviewerNote(source=prompt_digest, text=correction.reason[:MAX_EXAMPLE_LENGTH]))
        tuning_keys.add((correction.response_id, correction.item_version_id))
    if not new_guidance:
        return judge
    old_guidance = {criterion: Guidance.model_validate(data) for criterion, data in judge.guidance.items()}
    return create_guided_judge(judge, old_guidance | new_guidance, tuning_keys)


def _get_corrections(judge: Judge) -> QuerySet[Any]:
    """Return the train split's undisputed overrides of `judge`. Those with a `reason` come first, then the newest."""
    corrections = get_effective_verdicts(judge.project).filter(
        build_contradiction_filter(judge, "reviewer_verdict"),
        disputed=False,
        response__query__split="train",
        item_version__rule__isnull=True,
    )
    return (
        corrections.annotate(reason=build_reason_subquery())
        .select_related("response__query", "item_version")
        .order_by(F("reason").desc(nulls_last=True), "-id")
    )


def _extract_passage(query_text: str, response_text: str, item_text: str) -> str:
    """Shorten `response_text` to `MAX_EXAMPLE_LENGTH`, preferring the two sentences that best match `item_text`."""
    if len(response_text) <= MAX_EXAMPLE_LENGTH:
        return response_text
    sentences = split_sentences(response_text)
    best_indexes = PassageMatcher(query_text, sentences, []).find_best_passages(item_text, max_count=2)
    passage = " … ".join(sentences[index] for index in sorted(best_indexes)) if best_indexes else response_text
    return passage[:MAX_EXAMPLE_LENGTH]
