"""The query parameters that filter each list."""

from django_filters import FilterSet

from workspace.rest.filters import BooleanFilter, IntegerFilter, TextFilter


class NodeFilterSet(FilterSet):
    level = IntegerFilter()
    parent = IntegerFilter("parent__id")
    code = TextFilter()
    retired = BooleanFilter()


class ProposalFilterSet(FilterSet):
    state = TextFilter()
    kind = TextFilter()
    criterion = IntegerFilter("criterion__id")
