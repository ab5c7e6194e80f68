"""Converting the rows of published data sets to the data of a case.

Each converter pops the fields that it maps from `row`. The remaining fields are stored as unknown fields.
"""

import re
from typing import Any

from pydantic_core import from_json

from apter.cases import Case, Item, Response
from apter.errors import InvalidInputError
from apter.formats.mapping import rename_colliding_fields
from apter.formats.rows import Values

# APTER's HealthBench and verl exports store an item's rule, criterion and ID in tags with these prefixes.
RULE_TAG = "rule:"
CRITERION_TAG = "criterion:"
ID_TAG = "id:"
_APTER_TAG_PREFIXES = (RULE_TAG, CRITERION_TAG, ID_TAG)

_VERL_SPLITS = ("train", "validation", "val", "dev", "test")
_DESIRED_BEHAVIOR_PATTERN = re.compile(
    r"(pitfall criteria: *)?((the )?(response|answer) )?(avoids?|(must|should) (not|avoid)|warns)\b", re.IGNORECASE
)


def convert_healthbench_row(row: Values) -> Values:
    rubric = _convert_healthbench_items(row.pop("rubrics"))
    query_id = row.pop("prompt_id", None)
    prompt = row.pop("prompt")
    reference = row.pop("reference", None)
    return _build_case_data(row, id=query_id, prompt=prompt, reference=reference, rubric=rubric)


def convert_healthbench_meta_row(row: Values) -> Values:
    """Convert a row of HealthBench's meta-evaluation: several physicians' labels on one item of one response."""
    item = Item(text=row.pop("rubric"))
    labels = row.pop("binary_labels")
    reviewers = row.pop("anonymized_physician_ids", None)
    if not reviewers:
        reviewers = [f"physician-{number}" for number in range(1, len(labels) + 1)]
    if len(reviewers) != len(labels):
        raise InvalidInputError(
            f"binary_labels: it has {len(labels)} entries, but anonymized_physician_ids has {len(reviewers)}"
        )
    verdicts = [
        {"item": item.id, "reviewer": reviewer, "met": met} for reviewer, met in zip(reviewers, labels, strict=True)
    ]
    prompt = row.pop("prompt")
    response = {"text": row.pop("completion"), "verdicts": verdicts}
    rubric = [{"text": item.text, "category": row.pop("category", None)}]
    response |= rename_colliding_fields(row, Response)
    return {"prompt": prompt, "rubric": rubric, "responses": [response]}


def convert_verl_row(row: Values) -> Values:
    """Convert a row in verl's layout, which RubricHub also uses."""
    reward_model = dict(row.pop("reward_model", None) or {})
    extra_info = dict(row.pop("extra_info", None) or {})
    prompt = row.pop("prompt")
    # `extra_info` often has copies of the other fields.
    extra_info = {key: value for key, value in extra_info.items() if value not in (prompt, reward_model)}

    top_level_items = row.pop("Rubrics", None)
    rubric = _convert_healthbench_items(reward_model.pop("rubrics", None) or top_level_items or [])
    fields = {"prompt": prompt, "reference": reward_model.pop("ground_truth", None), "rubric": rubric}
    if "apter_query" in extra_info:
        fields["id"] = extra_info.pop("apter_query")
    if not row.get("split") and extra_info.get("split") in _VERL_SPLITS:
        fields["split"] = extra_info.pop("split")

    if reward_model:
        row["reward_model"] = reward_model
    if extra_info:
        row["extra_info"] = extra_info
    return _build_case_data(row, **fields)


def convert_rubrics_as_rewards_row(row: Values) -> Values:
    """Convert a row of Rubrics as Rewards. A pitfall that is phrased as the desired behavior gets a positive weight."""
    rubric = []
    for entry in map(dict, row.pop("rubric")):
        text = entry.pop("description")
        weight = float(entry.pop("weight"))
        item = rename_colliding_fields(entry, Item) | {"text": text, "weight": weight}
        if weight < 0 and _DESIRED_BEHAVIOR_PATTERN.match(text):
            item |= {"weight": -weight, "source_weight": weight}
        rubric.append(item)
    prompt = row.pop("question")
    reference = row.pop("reference_answer", None)
    return _build_case_data(row, prompt=prompt, reference=reference, rubric=rubric)


def convert_processbench_row(row: Values) -> Values:
    """Convert a row of ProcessBench, whose `label` is the index of the first wrong step, or -1 if there is none."""
    response = {"id": row.pop("id", None), "model": row.pop("generator", None), "text": "\n\n".join(row.pop("steps"))}
    prompt = row.pop("problem")
    split = row.pop("split", None)
    response["correct"] = row["label"] == -1
    return {"prompt": prompt, "split": split, "responses": [rename_colliding_fields(row, Response) | response]}


def convert_gsm8k_row(row: Values) -> Values:
    solution = row.pop("answer")
    prompt = row.pop("question")
    reference = solution.rpartition("####")[2].strip()
    return _build_case_data(row, prompt=prompt, solution=solution, reference=reference)


def convert_gsm8k_solutions_row(row: Values) -> Values:
    """Convert a row of GSM8K's example model solutions, in which each object is one model's labeled response."""
    solution = row.pop("ground_truth")
    models = [key for key, value in row.items() if isinstance(value, dict)]
    responses = []
    for model in models:
        sample = row.pop(model)
        responses.append({"model": model, "text": sample["solution"], "correct": sample["is_correct"]})
    reference = solution.rpartition("A:")[2].strip()
    prompt = row.pop("question")
    return _build_case_data(row, prompt=prompt, solution=solution, reference=reference, responses=responses)


def convert_kqa_row(row: Values) -> Values:
    """Convert a row of K-QA. A must-have statement has the weight 2, and a nice-to-have statement 1."""
    weight_by_text = {text.strip(): 1 for text in row.pop("Nice_to_have", [])}
    weight_by_text |= {text.strip(): 2 for text in row.pop("Must_have", [])}
    sorted_texts = sorted(weight_by_text, key=lambda text: -weight_by_text[text])
    rubric = [{"text": text, "weight": weight_by_text[text]} for text in sorted_texts if text]
    prompt = row.pop("Question")
    reference = row.pop("Free_form_answer", None)
    return _build_case_data(row, prompt=prompt, reference=reference, rubric=rubric)


def convert_medqa_row(row: Values) -> Values:
    """Convert a row of MedQA, appending its options and an instruction on the answer's format to the question."""
    options = "\n".join(f"{letter}. {text}" for letter, text in row.pop("options").items())
    prompt = f"{row.pop('question')}\n\n{options}\n\nEnd with: The answer is X."
    reference = row.pop("answer_idx")
    return _build_case_data(row, prompt=prompt, reference=reference)


def _build_case_data(remaining_fields: Values, **case_fields: Any) -> Values:
    """Combine `case_fields` with the `remaining_fields` of a row, of which only `split` is read as a case field."""
    split = remaining_fields.pop("split", None)
    return rename_colliding_fields(remaining_fields, Case) | {"split": split} | case_fields


def _convert_healthbench_items(entries: list[Values]) -> list[Values]:
    """Convert rubric `entries` that have `criterion`, `points` and `tags` to the data of items.

    The points of duplicates are added up. An item with 0 points is dropped, because it cannot affect a score.
    """
    if isinstance(entries, str):
        raise InvalidInputError(
            "rubrics: a table has flattened this list into text. Save the data as JSON Lines or parquet"
        )
    items_by_key: dict[str, Values] = {}
    for entry_index, entry in enumerate(map(dict, entries)):
        fields = {"text": entry.pop("criterion"), "weight": entry.pop("points")}
        tags = entry.get("tags")
        if isinstance(tags, list):
            fields |= _parse_apter_tags(tags)
            entry["tags"] = [tag for tag in tags if not str(tag).startswith(_APTER_TAG_PREFIXES)]
        elif isinstance(tags, dict):
            fields |= _parse_verifier_tags(tags, entry_index)

        key = fields.get("id") or fields["text"]
        if key in items_by_key:
            items_by_key[key]["weight"] += fields["weight"]
        else:
            items_by_key[key] = rename_colliding_fields(entry, Item) | fields
    return [item for item in items_by_key.values() if item["weight"] != 0]


def _parse_apter_tags(tags: list[object]) -> Values:
    """Return the item fields that APTER's exports store in `tags`."""
    fields: Values = {}
    for tag in map(str, tags):
        if tag.startswith(_APTER_TAG_PREFIXES):
            field, _, value = tag.partition(":")
            fields[field] = value
    if "rule" in fields:
        fields["rule"] = from_json(fields["rule"])
    return fields


def _parse_verifier_tags(tags: Values, entry_index: int) -> Values:
    """Return the `rule` field for RubricHub's `tags`, if they specify one. Raise if that rule is not supported."""
    if str(tags.get("verifier")).lower() in ("llm", "none", ""):
        return {}
    function_name = tags.get("function")
    if function_name != "math_verify":
        raise InvalidInputError(
            f"rubrics[{entry_index}]: its rule {function_name} cannot be run here, and a model cannot replace it"
        )
    parameters = tags.get("parameters") or {}
    return {"rule": {"type": "final_answer", "answer": parameters.get("answer") or ""}}
