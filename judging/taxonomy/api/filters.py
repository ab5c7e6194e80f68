"""The query parameters that filter the list of mode reports."""

from django_filters import FilterSet

from workspace.rest.filters import BooleanFilter, TextFilter


class ModeReportFilterSet(FilterSet):
    mode = TextFilter()
    is_open = BooleanFilter()
