"""Mining a taxonomy from wrong traces: diagnosing each trace, then merging the resulting modes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from apter.backends.base import Messages, Model
from apter.backends.scheduler import Task, gather
from apter.backends.structured import generate_structured
from apter.errors import InvalidInputError
from apter.prompts import render_prompt
from apter.taxonomy.compression import compress_trace
from apter.taxonomy.grouping import compute_similarity, find_links, find_nearest_text, group_linked_texts
from apter.taxonomy.modes import Description, FailureMode, Keyword, Source, Taxonomy, normalize_description
from apter.text import compute_digest

MAX_TOKENS = 240
MAX_TRACES = 1_000
TARGET_GROUP_FRACTION = 0.5
HOLDOUT_FRACTION = 0.3
MIN_SIMILARITY = 0.2
# These two are inserted into the prompt `nearest`.
SAME_ERROR_RELATION = "is the same error as"
SAME_TOPIC_RELATION = "keywords names much the same topic as"

# Changing the salt changes which queries are held out.
_HOLDOUT_SALT = "held back"


@dataclass(frozen=True)
class WrongTrace:
    """A wrong response, with a `gold` solution, reviewers' `findings`, or both.

    The field names are hashed into the cache key, so renaming one invalidates the cached diagnoses.
    """

    prompt: Messages
    text: str
    gold: str
    findings: Sequence[str] = ()

    def compute_cache_key(self, model: Model) -> str:
        """Compute the key under which the diagnosis of this trace by `model` is cached."""
        spec = model.spec
        return compute_digest(spec.model, spec.base_url, spec.capabilities.revision, vars(self), length=32)


# The JSON schemas of the next three classes are sent to the model. A class name or a docstring is part of a schema.
class _StrictSchema(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class _Mistake(_StrictSchema):
    mistake: str = Field(json_schema_extra={"maxLength": 300})


class _Error(_StrictSchema):
    keyword: Keyword
    description: Description
    details: str = Field(max_length=4_000, json_schema_extra={"maxLength": 300})


class Diagnosis(BaseModel):
    """The result of diagnosing one trace."""

    compressed: str
    """The compressed trace."""
    mistake: str = ""
    """The trace's first mistake, in terms of its problem."""
    error: _Error | None = None
    """The generalization of `mistake`, or None if a model call failed."""
    error_message: str = ""
    """Why a model call failed."""

    def build_modes(self, source: Source) -> list[FailureMode]:
        """Return a list of one mode mined from `source`, or an empty list if the diagnosis failed."""
        if not self.error:
            return []
        return [FailureMode(**self.error.model_dump(), sources=[source])]


def build_gold_solution(reference: str, extra: Mapping[str, Any]) -> str:
    """Return the worked `solution` in a query's `extra` fields, followed by `reference` unless it contains that."""
    solution = extra["solution"] if isinstance(extra.get("solution"), str) else ""
    if reference in solution:
        return solution
    return f"{solution}\nAnswer: {reference}".strip()


def build_wrong_trace(prompt: Messages, text: str, gold: str, findings: Sequence[str]) -> WrongTrace | None:
    """Build the trace of a wrong response. Return None if `text` is blank, or has neither `gold` nor `findings`."""
    if not text.strip() or not (gold or findings):
        return None
    return WrongTrace(prompt, text, gold, findings)


def format_failure_note(item_text: str, weight: float, reason: str) -> str:
    """Format a reviewer's confirmed failure on an item for the miner's prompt. It is part of the cache key."""
    prefix = "It fails this" if weight > 0 else "It does this"
    return f"{prefix}: {item_text} {reason}".strip()


def is_held_out(query_id: str) -> bool:
    """Return whether `query_id` is in the fixed `HOLDOUT_FRACTION` of queries that is reserved for pruning."""
    hash_value = int(compute_digest(_HOLDOUT_SALT, query_id, length=8), 16)
    return hash_value < HOLDOUT_FRACTION * 16**8


def diagnose_trace(model: Model, trace: WrongTrace) -> Task[Diagnosis]:
    """Compress `trace`, ask `model` for its first mistake, and then for a generalization of that mistake.

    The second prompt omits the problem, so that the problem's details do not end up in the mode.
    """
    compressed = yield from compress_trace(model, trace.prompt, trace.text)
    miner_prompt = render_prompt("miner", trace=trace, compressed=compressed)
    miner_result = yield from generate_structured(model, miner_prompt, _Mistake, MAX_TOKENS)
    if not miner_result.value:
        return Diagnosis(compressed=compressed, error_message=miner_result.reply.error)
    mistake = miner_result.value.mistake
    generalizer_prompt = render_prompt("generaliser", mistake=mistake)
    generalizer_result = yield from generate_structured(model, generalizer_prompt, _Error, MAX_TOKENS)
    return Diagnosis(
        compressed=compressed,
        mistake=mistake,
        error=generalizer_result.value,
        error_message=generalizer_result.reply.error,
    )


def build_taxonomy(model: Model, mined_modes: Sequence[FailureMode], tuned_on: Iterable[str]) -> Task[Taxonomy]:
    """Merge `mined_modes` into a taxonomy. `tuned_on` has the IDs of the queries that were mined.

    The keywords are clustered to about half their number. Then duplicates within a keyword are merged until half the
    modes remain. More remain if `model` finds too few that are alike.
    """
    if not mined_modes:
        raise InvalidInputError("The model named no error in any trace.")
    canonical_keywords = yield from _cluster_keywords(model, [mode.keyword for mode in mined_modes])

    modes_by_description = _group_by_description(mined_modes)
    descriptions_by_keyword = defaultdict(list)
    for description, modes in modes_by_description.items():
        descriptions_by_keyword[canonical_keywords[modes[0].keyword]].append(description)
    link_lists = yield from gather(
        find_links(model, descriptions, SAME_ERROR_RELATION) for descriptions in descriptions_by_keyword.values()
    )
    links = [link for link_list in link_lists for link in link_list]
    target_mode_count = math.ceil(TARGET_GROUP_FRACTION * len(mined_modes))

    merged_modes = []
    for descriptions in group_linked_texts(list(modes_by_description), links, target_mode_count):
        duplicates = [mode for description in descriptions for mode in modes_by_description[description]]
        merged_modes.append(_merge_duplicates(duplicates, canonical_keywords))
    merged_modes.sort(key=lambda mode: -len(mode.sources))
    return Taxonomy(modes=merged_modes, tuned_on=sorted(set(tuned_on)))


def find_duplicate_mode_id(model: Model, mode: FailureMode, existing_modes: Sequence[FailureMode]) -> Task[str]:
    """Return the ID of the one of `existing_modes` that the newly mined `mode` duplicates, or "" if there is none."""
    for existing_mode in existing_modes:
        if existing_mode.matches_description(mode.description):
            return existing_mode.id
    id_by_description = {
        description: existing_mode.id
        for existing_mode in existing_modes
        for description in (existing_mode.description, *existing_mode.former)
    }
    candidates = [text for text in id_by_description if compute_similarity(text, mode.description) >= MIN_SIMILARITY]
    nearest_description = yield from find_nearest_text(model, mode.description, candidates, SAME_ERROR_RELATION)
    return id_by_description[nearest_description] if nearest_description else ""


def _cluster_keywords(model: Model, keywords: Sequence[str]) -> Task[dict[str, str]]:
    """Map each of `keywords` to the most frequent keyword in its cluster. The shortest wins a tie."""
    counts = Counter(keywords)
    distinct_keywords = list(counts)
    links = yield from find_links(model, distinct_keywords, SAME_TOPIC_RELATION)
    target_cluster_count = math.ceil(TARGET_GROUP_FRACTION * len(distinct_keywords))
    canonical_keywords = {}
    for cluster in group_linked_texts(distinct_keywords, links, target_cluster_count):
        canonical_keyword = max(cluster, key=lambda keyword: (counts[keyword], -len(keyword)))
        canonical_keywords.update(dict.fromkeys(cluster, canonical_keyword))
    return canonical_keywords


def _group_by_description(modes: Sequence[FailureMode]) -> dict[str, list[FailureMode]]:
    """Group the `modes` whose normalized descriptions are equal, under the description of the first."""
    groups = defaultdict(list)
    for mode in modes:
        groups[normalize_description(mode.description)].append(mode)
    return {group[0].description: group for group in groups.values()}


def _merge_duplicates(modes: list[FailureMode], canonical_keywords: Mapping[str, str]) -> FailureMode:
    """Merge `modes` into the one whose description is most similar to the others', under its canonical keyword."""

    def sum_similarities(mode: FailureMode) -> float:
        return sum(compute_similarity(mode.description, other.description) for other in modes)

    medoid = max(modes, key=sum_similarities)
    return medoid.merge_modes(modes).model_copy(update={"keyword": canonical_keywords[medoid.keyword]})
