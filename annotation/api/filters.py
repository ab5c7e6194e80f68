"""The query parameters that filter each list."""

from django_filters import FilterSet

from workspace.rest.filters import BooleanFilter, IntegerFilter, TextFilter


class ReviewFilterSet(FilterSet):
    state = TextFilter()
    stream = TextFilter("task__stream")


class LabelFilterSet(FilterSet):
    response = IntegerFilter()
    reviewer = TextFilter()
    stream = TextFilter()
    defect = TextFilter()


class DefectFilterSet(FilterSet):
    query = IntegerFilter("hold__query")
    closed = BooleanFilter("hold__released")
    criterion = TextFilter()


class CandidateJudgeFilterSet(FilterSet):
    base = IntegerFilter("source_judge")
