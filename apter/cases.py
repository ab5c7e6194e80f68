"""The records of a case file. A case is one query with its rubric, responses and verdicts."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from apter.rules import FinalAnswerRule, Rule
from apter.text import compute_digest

MAX_TEXT_LENGTH = 500_000
MAX_ITEM_TEXT_LENGTH = 10_000
MAX_ITEMS = 200
MAX_MESSAGES = 200
MAX_NAME_LENGTH = 200
MAX_WEIGHT = 1_000

Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Lowercased = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Split = Literal["train", "validation", "test"]

_SPLIT_BY_ALIAS = {"": "train", "dev": "validation", "val": "validation", "valid": "validation"}

_KeyT = TypeVar("_KeyT", bound=Hashable)
_RecordT = TypeVar("_RecordT", bound="Record")


class Record(BaseModel):
    """The base class of the records in users' files. Unknown fields are preserved in `model_extra`."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, data: Any) -> Any:
        """Match the keys of `data` to field names in any letter case, and drop optional fields that are null or NaN."""
        if not isinstance(data, dict):
            return data
        fields = cls.__pydantic_fields__

        # Fast path, taken by most records. Only NaN differs from itself.
        for key, value in data.items():
            if key not in fields or value is None or value != value:
                break
        else:
            return data

        normalized_data = {}
        for key, value in data.items():
            field_name = key if key in fields else key.strip().lower()
            is_shadowed_by_exact_key = field_name != key and field_name in data
            is_missing = value is None or value != value
            if field_name not in fields or is_shadowed_by_exact_key:
                normalized_data[key] = _replace_non_finite_floats(value)
            elif not is_missing or fields[field_name].is_required():
                normalized_data[field_name] = value
        return normalized_data


class Message(Record):
    role: Annotated[Literal["system", "developer", "user", "assistant"], Lowercased]
    content: Text


class Item(Record):
    """One binary standard. A negative weight makes it a penalty: meeting it is a failure."""

    id: Name = ""
    text: str = Field(max_length=MAX_ITEM_TEXT_LENGTH)
    weight: float = Field(1, ge=-MAX_WEIGHT, le=MAX_WEIGHT)
    criterion: Name = ""
    rule: Rule | None = None

    @model_validator(mode="after")
    def _validate_and_assign_id(self) -> Self:
        if not self.text.strip():
            raise ValueError("an item needs text")
        if self.weight == 0:
            raise ValueError("a weight cannot be 0")
        if not self.id:
            self.id = "i-" + compute_digest(self.text, length=8)
        return self


ANY_ERROR_ITEM = Item(id="ANY", text="Its final answer is wrong, or rests on a wrong step.", weight=-1, criterion="ANY")
"""The item on which a taxonomy's verdict on a whole trace is recorded."""


class Verdict(Record):
    """A judge's or a reviewer's verdict on one item. `met` is null where it is unscored."""

    item: Name
    judge: Name = ""
    reviewer: Name = ""
    met: bool | None
    p: float | None = Field(None, ge=0, le=1, description="The probability of met.")
    reason: Text = ""
    quote: Text = Field("", description="The passage of the response that supports a judge's verdict.")
    tuned: bool = Field(False, description="This judge was calibrated on this item's labels, so they cannot test it.")
    defect: Annotated[Literal["", "answer", "judge", "rubric", "criterion"], Lowercased] = ""
    stream: Annotated[Literal["", "audit", "hunt", "adjudication"], Lowercased] = ""
    inclusion: float | None = Field(None, gt=0, le=1, description="The probability that the audit sampled this item.")

    @model_validator(mode="after")
    def _require_single_author(self) -> Self:
        if bool(self.judge) == bool(self.reviewer):
            raise ValueError("a verdict names either a judge or a reviewer")
        return self

    @property
    def reports_rubric_defect(self) -> bool:
        """Whether the defect is in the rubric or one of its items, rather than in the response or the judge."""
        return self.defect in ("rubric", "criterion")


class Response(Record):
    id: Name = ""
    model: Name = ""
    text: Text
    rollout: bool = Field(False, description="Stored from a training run, so excluded from failure rates.")
    cut_off: bool = False
    correct: bool | None = None
    verdicts: list[Verdict] = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate_and_assign_id(self) -> Self:
        """Derive a missing ID from the content, drop exact duplicates of verdicts, and reject conflicting ones."""
        self.id = self.id or "r-" + compute_digest(self.model, self.text, length=12)
        if not _find_duplicate(map(_get_verdict_key, self.verdicts)):
            return self
        self.verdicts = _deduplicate_records(self.verdicts)
        conflicting_key = _find_duplicate(map(_get_verdict_key, self.verdicts))
        if conflicting_key:
            item_id, judge, reviewer, *_ = conflicting_key
            raise ValueError(f"{judge or reviewer} has two different verdicts on item {item_id}")
        return self


class AuditorFinding(Record):
    """A problem that the auditor reported in a rubric item."""

    item: Text
    problem: Name
    fix: Text = ""


class Case(Record):
    id: Name = ""
    prompt: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    reference: Text = ""
    split: Split = "train"
    status: Annotated[Literal["draft", "approved", "rejected"], Lowercased] = "draft"
    rubric: list[Item] = Field(default_factory=list, max_length=MAX_ITEMS)
    modes: list[Item] = Field(
        default_factory=list, description="The items of an error taxonomy that were checked on its responses."
    )
    findings: list[AuditorFinding] = Field(default_factory=list, max_length=MAX_ITEMS)
    responses: list[Response] = Field(default_factory=list)

    @property
    def question(self) -> str:
        """The content of the last user message, or of the last message if none is from the user."""
        user_messages = (message for message in reversed(self.prompt) if message.role == "user")
        return next(user_messages, self.prompt[-1]).content

    @property
    def messages(self) -> list[dict[str, str]]:
        """The prompt in the chat format that models take."""
        return [{"role": message.role, "content": message.content} for message in self.prompt]

    def get_checked_modes(self, response: Response) -> list[Item]:
        """Return the items of `modes` that the last judge to classify `response` checked, `ANY_ERROR_ITEM` first."""
        if not self.modes:
            return []
        trace_verdicts = [verdict for verdict in response.verdicts if verdict.item == ANY_ERROR_ITEM.id]
        if not trace_verdicts:
            return []
        last_judge = next((verdict.judge for verdict in reversed(trace_verdicts) if verdict.judge), "")
        checked_ids = {verdict.item for verdict in response.verdicts if verdict.judge == last_judge}
        checked_modes = [item for item in self.modes if item.id in checked_ids]
        return sorted(checked_modes, key=lambda item: item.id != ANY_ERROR_ITEM.id)

    @field_validator("prompt", mode="before", json_schema_input_type=str | list[Message])
    @classmethod
    def _convert_text_to_messages(cls, value: Any) -> Any:
        return [{"role": "user", "content": value}] if isinstance(value, str) else value

    @field_validator("split", mode="before")
    @classmethod
    def _normalize_split(cls, value: object) -> str:
        split = str(value).strip().lower()
        return _SPLIT_BY_ALIAS.get(split, split)

    @model_validator(mode="after")
    def _validate_and_assign_id(self) -> Self:
        """Derive a missing ID from the prompt, drop exact duplicates of responses, and check the nested records."""
        if not any(message.content.strip() for message in self.prompt):
            raise ValueError("prompt: it is empty")
        self.id = self.id or "q-" + compute_digest(self.messages, length=12)
        self.responses = _deduplicate_records(self.responses)
        self._require_unique_ids()
        self._require_reference_for_rules()
        self._require_items_for_verdicts()
        return self

    def _require_unique_ids(self) -> None:
        duplicate_item_id = _find_duplicate(item.id for item in self.rubric + self.modes)
        if duplicate_item_id:
            raise ValueError(f"rubric: two items have the ID {duplicate_item_id}, or the same text and no ID")
        if any(item.id == ANY_ERROR_ITEM.id for item in self.rubric):
            raise ValueError(
                f"rubric: the ID {ANY_ERROR_ITEM.id} is reserved for an error taxonomy's verdict on a whole trace"
            )
        duplicate_response_id = _find_duplicate(response.id for response in self.responses)
        if duplicate_response_id:
            raise ValueError(f"responses: two different responses have the ID {duplicate_response_id}")

    def _require_reference_for_rules(self) -> None:
        for item in self.rubric:
            if isinstance(item.rule, FinalAnswerRule) and not (item.rule.answer or self.reference):
                raise ValueError(f"rubric: item {item.id} checks the final answer, but there is no reference")

    def _require_items_for_verdicts(self) -> None:
        item_ids = {item.id for item in self.rubric + self.modes}
        for response in self.responses:
            unknown_ids = {verdict.item for verdict in response.verdicts} - item_ids
            if unknown_ids:
                raise ValueError(
                    f"response {response.id} has a verdict on {min(unknown_ids)}, which is not in the rubric"
                )


def _get_verdict_key(verdict: Verdict) -> tuple[str, ...]:
    """Return the key that is unique among a response's verdicts. A plain tuple, because imports build millions."""
    rubric_defect = verdict.defect if verdict.reports_rubric_defect else ""
    return verdict.item, verdict.judge, verdict.reviewer, verdict.stream, rubric_defect


def _replace_non_finite_floats(value: Any) -> Any:
    """Replace NaN and infinity anywhere in `value` with None. Python writes them to JSON, but databases reject them."""
    if isinstance(value, dict):
        return {key: _replace_non_finite_floats(element) for key, element in value.items()}
    if isinstance(value, list):
        return [_replace_non_finite_floats(element) for element in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _find_duplicate(keys: Iterable[_KeyT]) -> _KeyT | None:
    """Return the most frequent of `keys`, or None if all are distinct."""
    key_list = list(keys)
    if len(set(key_list)) == len(key_list):
        return None
    [(most_frequent_key, _)] = Counter(key_list).most_common(1)
    return most_frequent_key


def _deduplicate_records(records: list[_RecordT]) -> list[_RecordT]:
    """Return `records` in order, without those that are equal in every field to an earlier one."""
    if len(records) < 2:
        return records
    return list({record.model_dump_json(): record for record in records}.values())
