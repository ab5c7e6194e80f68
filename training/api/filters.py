"""The query parameters that filter the lists of runs, rollouts, SFT samples and evaluations."""

from django_filters import FilterSet

from workspace.rest.filters import IntegerFilter, TextFilter


class RunFilterSet(FilterSet):
    state = TextFilter("job__state")
    outside = TextFilter("external_name")


class StoredRolloutFilterSet(FilterSet):
    step = IntegerFilter("step__number")
    kind = TextFilter()
    criterion = TextFilter()


class SftSampleFilterSet(FilterSet):
    step = IntegerFilter("step__number")
    criterion = TextFilter()


class EvaluationFilterSet(FilterSet):
    snapshot = IntegerFilter()
