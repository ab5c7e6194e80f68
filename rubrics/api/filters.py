"""The query parameters that filter each list. Those of the list of queries are in QueryFilterSerializer."""

from django_filters import FilterSet

from workspace.rest.filters import BooleanFilter, IntegerFilter, TextFilter


class GenerationFilterSet(FilterSet):
    kind = TextFilter()


class GenerationTaskFilterSet(FilterSet):
    generation = IntegerFilter("generation__id")
    query = IntegerFilter("query__id")
    finished = BooleanFilter()


class SpotCheckFilterSet(FilterSet):
    state = TextFilter()
