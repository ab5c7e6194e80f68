"""The query parameters that filter each list."""

from django_filters import FilterSet

from workspace.rest.filters import IntegerFilter, TextFilter


class AuditEntryFilterSet(FilterSet):
    user = TextFilter("user__username")
    action = TextFilter()


class MemberFilterSet(FilterSet):
    role = IntegerFilter()


class ConnectionFilterSet(FilterSet):
    name = TextFilter()
    status = TextFilter()


class JobFilterSet(FilterSet):
    state = TextFilter()
    kind = TextFilter()
