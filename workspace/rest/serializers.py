"""Serializer base classes, fields and response bodies that several apps share."""

import math
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from rest_framework import serializers

from apter.stats.intervals import Interval, Rate
from workspace.models import Connection
from workspace.selectors.connections import ConnectionPurpose, get_default_connection

MAX_ID = 2**62
MAX_TEXT_LENGTH = 500_000

InstanceT = TypeVar("InstanceT")
ModelT = TypeVar("ModelT", bound=Model)


class StrictSerializer(serializers.Serializer[InstanceT], Generic[InstanceT]):
    """The base of every request body. It rejects an unknown key, which is usually a typo, and a non-finite number."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        if isinstance(data, Mapping):
            for key in data:
                if key not in self.fields or self.fields[key].read_only:
                    raise serializers.ValidationError({key: "Extra inputs are not permitted"})
        values = super().to_internal_value(data)
        for name, field in self.fields.items():
            value = values.get(field.source)
            if isinstance(value, float) and not math.isfinite(value):
                raise serializers.ValidationError({name: "Input should be a finite number"})
        return values


class StrictModelSerializer(StrictSerializer[ModelT], serializers.ModelSerializer[ModelT]):
    """A request body whose fields take their bounds from the model, as the page's form does."""


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_ID, **options)


class IntegerChoiceField(serializers.ChoiceField):
    """One of several integers. Like `IntegerField`, it accepts 2.0, which some JSON encoders write for 2."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(serializers.IntegerField().to_internal_value(data))


class TextField(serializers.CharField):
    """Free text, read as a page's form reads it: trimmed, and with LF for CR LF."""

    def __init__(self, max_length: int = MAX_TEXT_LENGTH, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)

    def to_internal_value(self, data: str) -> str:
        return super().to_internal_value(data).replace("\r\n", "\n")


class _DefaultConnection:
    requires_context = True

    def __call__(self, field: "ConnectionField") -> Connection:
        connection = get_default_connection(field.context["project"], field.purpose)
        if connection is None:
            field.fail("required")
        return connection


class ConnectionField(serializers.PrimaryKeyRelatedField[Connection]):
    """The ID of one of the project's models.

    Left out, it is the project's default for `purpose`, or None if `is_optional`.
    """

    def __init__(self, purpose: ConnectionPurpose, is_optional: bool = False, **options: Any) -> None:
        self.purpose = purpose
        default = None if is_optional else _DefaultConnection()
        super().__init__(pk_field=IdField(), default=default, allow_null=is_optional, **options)

    def get_queryset(self) -> QuerySet[Connection]:
        return self.context["project"].connections.all()


class ErrorSerializer(serializers.Serializer[dict[str, str]]):
    detail = serializers.CharField()


class SummarySerializer(serializers.Serializer[dict[str, str]]):
    message = serializers.CharField(allow_blank=True)


class SecretSerializer(serializers.Serializer[dict[str, str]]):
    secret = serializers.CharField(help_text="It is not shown again.")


class IntervalSerializer(serializers.Serializer[Interval]):
    """An estimate with its 95% interval."""

    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class RateSerializer(serializers.Serializer[Rate]):
    """A fraction with its counts and its 95% interval."""

    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()
    hits = serializers.IntegerField()
    total = serializers.IntegerField()
    trials = serializers.FloatField(help_text="The effective sample size.")
