"""Filters for lists. Each rejects a value that it cannot read, where django-filter's own would ignore it.

A filter's `value_type` is its type in the OpenAPI schema.
"""

from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet
from rest_framework import serializers

from apter.text import replace_nul_characters
from workspace.rest.serializers import MAX_ID


class _StrictIntegerField(forms.IntegerField):
    def to_python(self, value: str | None) -> int | None:
        if value == "":
            raise forms.ValidationError("Expected an integer, not an empty value.")
        return super().to_python(value)


class IntegerFilter(django_filters.NumberFilter):
    field_class = _StrictIntegerField
    value_type = int

    def __init__(self, field_name: str | None = None) -> None:
        super().__init__(field_name, min_value=0, max_value=MAX_ID)


class _StrictBooleanField(forms.Field):
    def to_python(self, value: str | None) -> bool | None:
        if value is None:
            return None
        if value.lower() in serializers.BooleanField.TRUE_VALUES:
            return True
        if value.lower() in serializers.BooleanField.FALSE_VALUES:
            return False
        raise forms.ValidationError(f"Expected true or false, not {value!r}.")


class BooleanFilter(django_filters.BooleanFilter):
    field_class = _StrictBooleanField
    value_type = bool


class _ExactTextField(forms.Field):
    def to_python(self, value: str | None) -> str | None:
        return None if value is None else replace_nul_characters(value)


class TextFilter(django_filters.CharFilter):
    """Matches a text exactly. An empty value matches the rows whose text is empty."""

    field_class = _ExactTextField
    value_type = str

    def filter(self, queryset: QuerySet[Any], value: str | None) -> QuerySet[Any]:
        return queryset if value is None else queryset.filter(**{self.field_name: value})
