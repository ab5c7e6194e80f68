"""Serializer fields that name a judge by the key of a choice. An integer is read as a connection's key."""

from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from judging.selectors.judge_choices import (
    JudgeChoice,
    get_default_judge_choice,
    list_judge_choices,
    list_member_choices,
)


class _DefaultJudgeChoice:
    requires_context = True

    def __call__(self, field: "JudgeChoiceField") -> JudgeChoice:
        project = field.context["project"]
        choice = get_default_judge_choice(project, list_judge_choices(project))
        if choice is None:
            field.fail("required")
        return choice


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "integer"}]})
class _ChoiceKeyField(serializers.Field[JudgeChoice, str | int, str, Any]):
    default_error_messages = {"invalid_choice": "{value!r} is not one of the available choices. See judges/choices."}

    def list_choices(self) -> list[JudgeChoice]:
        raise NotImplementedError

    @cached_property
    def _choices_by_key(self) -> dict[str, JudgeChoice]:
        """Loaded once per request, because a list field validates all its elements with one child field."""
        return {choice.key: choice for choice in self.list_choices()}

    def to_internal_value(self, data: str | int) -> JudgeChoice:
        if str(data) not in self._choices_by_key:
            self.fail("invalid_choice", value=data)
        return self._choices_by_key[str(data)]

    def to_representation(self, value: JudgeChoice) -> str:
        return value.key


class JudgeChoiceField(_ChoiceKeyField):
    """Any of the project's judge choices. Left out, it is the project's default judge."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("default", _DefaultJudgeChoice())
        super().__init__(**options)

    def list_choices(self) -> list[JudgeChoice]:
        return list_judge_choices(self.context["project"])


class MemberChoiceField(_ChoiceKeyField):
    """A judge choice that can be a member of a cascade or a panel."""

    def list_choices(self) -> list[JudgeChoice]:
        return list_member_choices(self.context["project"])
