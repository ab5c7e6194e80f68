"""The differences between two versions of a framework."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from apter.frameworks.criterion import FIELD_LABELS, GROUP_FIELDS, Criterion

_PATH_LABEL = "Path"


class FieldChange(NamedTuple):
    label: str
    old_text: str
    new_text: str


@dataclass(frozen=True)
class Difference:
    """The old and new versions of one criterion. `old` is None if it was added, and `new` if it was retired."""

    old: Criterion | None
    new: Criterion | None

    @property
    def criterion(self) -> Criterion:
        """The latest version that exists."""
        criterion = self.new or self.old
        assert criterion
        return criterion

    @property
    def kind(self) -> Literal["added", "retired", "changed", "moved"]:
        if not self.new:
            return "retired"
        if not self.old:
            return "added"
        has_content_change = any(change.label != _PATH_LABEL for change in self.changed_fields)
        return "changed" if has_content_change else "moved"

    @property
    def changed_fields(self) -> list[FieldChange]:
        old_texts = _format_fields(self.old)
        new_texts = _format_fields(self.new)
        changes = [
            FieldChange(label, old_texts.get(label, ""), new_texts.get(label, "")) for label in old_texts | new_texts
        ]
        return [change for change in changes if change.old_text != change.new_text]


def diff_criteria(old: Iterable[Criterion], new: Iterable[Criterion]) -> list[Difference]:
    """Match the `old` and `new` criteria by ID, and return those that differ: in the order of `new`, then retired."""
    old_by_id = {criterion.id: criterion for criterion in old}
    new_by_id = {criterion.id: criterion for criterion in new}
    return [
        Difference(old_by_id.get(criterion_id), new_by_id.get(criterion_id))
        for criterion_id in new_by_id | old_by_id
        if old_by_id.get(criterion_id) != new_by_id.get(criterion_id)
    ]


def _format_fields(criterion: Criterion | None) -> dict[str, str]:
    """Return the display text of each field of `criterion` by label, with its groups joined into one path."""
    if not criterion:
        return {}
    texts = {
        label: getattr(criterion, field) for field, label in FIELD_LABELS.items() if field not in (*GROUP_FIELDS, "id")
    }
    texts[FIELD_LABELS["weight"]] = f"{criterion.weight:g}"
    texts[_PATH_LABEL] = " › ".join(criterion.path)
    return texts
