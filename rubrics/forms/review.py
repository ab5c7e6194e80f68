"""Forms that edit a rubric, or reject it with a note."""

from collections.abc import Iterator
from typing import Any

from django import forms

from apter import cases
from criteria.forms import FormData, WeightField
from criteria.selectors.framework import UNASSIGNED, get_criterion_names, get_released_criteria
from rubrics.models import Query, Rubric
from rubrics.selectors.items import get_case_items, iter_unused_item_keys
from workspace.forms.fields import LargeSelect, build_prose_field
from workspace.models import Project

Choice = tuple[str, str]
ChoiceGroup = tuple[str, list[Choice]]


class NoteForm(forms.Form):
    note = build_prose_field("What should be different?")


class ItemForm(forms.Form):
    """One item. If it has a rule, the form gains the checkbox `by_rule`, which keeps the rule."""

    key = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    text = build_prose_field("Item", max_length=cases.MAX_ITEM_TEXT_LENGTH)
    criterion = forms.ChoiceField(required=False, widget=LargeSelect)
    weight = WeightField(cases.MAX_WEIGHT)

    def __init__(self, *args: Any, criterion_choices: list[Choice | ChoiceGroup], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        criterion_field = self.fields["criterion"]
        assert isinstance(criterion_field, forms.ChoiceField)
        criterion_field.choices = criterion_choices
        rule = self.initial.get("rule")
        if rule:
            description = ", ".join(str(value).replace("_", " ") for value in rule.values() if value)
            label = f"Checked by a rule ({description})"
            self.fields["by_rule"] = forms.BooleanField(label=label, required=False, initial=True)


class BaseRubricFormSet(forms.BaseFormSet):
    """The items of a new rubric version for `query`, starting from those of `base_rubric`."""

    def __init__(self, query: Query, base_rubric: Rubric | None, data: FormData) -> None:
        self._query = query
        self._base_items = get_case_items(base_rubric) if base_rubric else []
        initial = [item.model_dump() | {"key": item.id} for item in self._base_items]
        criterion_choices = _build_criterion_choices(query.project, {item.criterion for item in self._base_items})
        super().__init__(data, initial=initial, form_kwargs={"criterion_choices": criterion_choices})
        self.extra = 0 if initial else 1

    def build_items(self) -> list[cases.Item]:
        """Return the submitted items. A row that continues no base item gets a key that the query has never used."""
        unused_keys = iter_unused_item_keys(self._query)
        unclaimed_items = {item.id: item for item in self._base_items}
        items = []
        for row in self._iter_retained_rows():
            base_item = unclaimed_items.pop(row["key"], None) or cases.Item(id=next(unused_keys), text=row["text"])
            # A change of whitespace alone must not create an item version, which would have no verdicts.
            has_same_words = base_item.text.split() == row["text"].split()
            updates = {
                "text": base_item.text if has_same_words else row["text"],
                "criterion": row["criterion"],
                "weight": row["weight"],
                "rule": base_item.rule if row.get("by_rule") else None,
            }
            items.append(base_item.model_copy(update=updates))
        return items

    def _iter_retained_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the cleaned data of each form that is neither blank nor marked for deletion."""
        for form in self:
            if form.cleaned_data and not form.cleaned_data["DELETE"]:
                yield form.cleaned_data


# formset_factory's type does not keep the constructor and methods of the base class.
RubricFormSet: Any = forms.formset_factory(
    ItemForm, BaseRubricFormSet, can_delete=True, max_num=cases.MAX_ITEMS, validate_max=True
)


def _build_criterion_choices(project: Project, used_codes: set[str]) -> list[Choice | ChoiceGroup]:
    """List the released criteria by group, and then those of `used_codes` that the latest release lacks."""
    released_criteria = get_released_criteria(project)
    names = get_criterion_names(project)
    choices_by_group: dict[str, list[Choice]] = {}
    for criterion in released_criteria.values():
        group_label = " › ".join(criterion.path)
        choices_by_group.setdefault(group_label, []).append((criterion.id, criterion.name))
    unreleased_codes = sorted(used_codes - set(released_criteria) - {""})
    if unreleased_codes:
        choices_by_group["Not in the release"] = [(code, names.get(code, code)) for code in unreleased_codes]
    return [("", UNASSIGNED), *choices_by_group.items()]
