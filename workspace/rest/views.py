"""The base classes of the API's views."""

from collections.abc import Mapping, Set
from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict
from rest_framework import exceptions, serializers, viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from apter.text import replace_nul_characters
from workspace.models import Project, Role, User
from workspace.rest.pagination import IdPagination
from workspace.web.access import get_project_for_user


class SiteViewSet(viewsets.GenericViewSet[Any]):
    """Routes outside any project, for an authenticated caller."""

    @property
    def actor(self) -> User:
        user = self.request.user
        assert isinstance(user, User)
        return user

    def validate_body(
        self, serializer_class: type[serializers.BaseSerializer[Any]], *, partial: bool = False
    ) -> dict[str, Any]:
        """Return the request body's values under each field's `source`. With `partial`, only the given ones."""
        data: object = self.request.data
        if isinstance(data, QueryDict) and not data:
            # DRF reads an empty body with a form's content type as an HTML form, in which an omitted Boolean is false.
            data = {}
        serializer = serializer_class(data=data, partial=partial, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def validate_query(self, serializer_class: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        """Return the query string's values under each field's `source`. Parameters of other names are ignored."""
        parameters = {name: replace_nul_characters(str(value)) for name, value in self.request.query_params.items()}
        serializer = serializer_class(data=parameters, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def paginate_ids(self, queryset: QuerySet[Any]) -> list[int]:
        """Return the IDs on the requested page of `queryset`, for a list whose rows a selector loads."""
        return [row_id for (row_id,) in self._paginate_values(queryset, ["id"])]

    def build_column_page(self, queryset: QuerySet[Any]) -> Response:
        """Return the requested page of `queryset`, for a serializer whose every field is a column, with `id` first.

        It builds no model objects and skips the serializer's conversions, which take most of a long page's time.
        """
        fields = cast(serializers.Serializer[Any], self.get_serializer()).fields
        lookups = ["__".join(field.source_attrs) for field in fields.values()]
        field_names = list(fields)
        rows = self._paginate_values(self.filter_queryset(queryset), lookups)
        return self.get_paginated_response([dict(zip(field_names, row, strict=True)) for row in rows])

    def _paginate_values(self, queryset: QuerySet[Any], lookups: list[str]) -> list[Any]:
        assert isinstance(self.paginator, IdPagination)
        return self.paginator.paginate_values(queryset, self.request, lookups)


class ProjectViewSet(SiteViewSet):
    """Routes under `/api/projects/SLUG`. The caller's role is checked before the request body is read."""

    required_roles: ClassVar[Mapping[str, Role]]
    """The minimum role for each action. An action that is not listed fails."""
    actions_allowed_when_archived: ClassVar[Set[str]] = frozenset()
    """The writes that an archived project still accepts."""

    project_slug: str
    project: Project
    role: Role

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.project_slug = kwargs.pop("slug")
        return super().dispatch(request, *args, **kwargs)

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        method = request.method or ""
        if method.lower() not in self.action_map:
            raise exceptions.MethodNotAllowed(method)
        is_write = method not in SAFE_METHODS and self.action not in self.actions_allowed_when_archived
        try:
            self.project, self.role = get_project_for_user(
                self.actor, self.project_slug, self.required_roles[self.action], is_write=is_write
            )
        except Http404:
            raise exceptions.NotFound(f"Not found: project {self.project_slug}.") from None

    def get_serializer_context(self) -> dict[str, Any]:
        # The schema generator builds serializers with no project.
        return {**super().get_serializer_context(), "project": getattr(self, "project", None)}
