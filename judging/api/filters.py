"""The query parameters that filter the lists of verdicts and judges."""

from django_filters import FilterSet

from workspace.rest.filters import BooleanFilter, IntegerFilter, TextFilter


class VerdictFilterSet(FilterSet):
    response = IntegerFilter()
    judge = IntegerFilter()
    met = BooleanFilter()


class JudgeFilterSet(FilterSet):
    name = TextFilter()
    in_use = BooleanFilter("is_active")
