"""Describes the API's conventions to drf-spectacular, which generates the OpenAPI schema."""

from typing import Any

from django.conf import settings
from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.plumbing import get_lib_doc_excludes
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from workspace.rest.pagination import PageParametersSerializer
from workspace.rest.serializers import ErrorSerializer, StrictModelSerializer, StrictSerializer

ERROR_STATUS_CODES = ("400", "401", "403", "404", "429")
NO_CONTENT = {204: None}
FILE_DOWNLOAD = {(200, "*/*"): OpenApiResponse(OpenApiTypes.ANY, description="A file.")}


def get_undocumented_base_classes() -> list[type]:
    """Return the classes whose docstrings are for maintainers, and so must not describe a subclass in the schema."""
    return [*get_lib_doc_excludes(), StrictSerializer, StrictModelSerializer]


class ApiSchema(openapi.AutoSchema):
    """Only the action `list` has pages and filters. A successful response with a body has status 200."""

    view: Any

    def get_description(self) -> str:  # type: ignore[override]  # drf-spectacular changes DRF's signature.
        handler = getattr(self.view, self.view.action)
        role = getattr(self.view, "required_roles", {}).get(self.view.action)
        role_sentence = f"Role: {role.label.lower()}." if role else ""
        return f"{openapi.get_doc(handler)}\n\n{role_sentence}".strip()

    def get_override_parameters(self) -> list[Any]:
        """Return a list's page and filter parameters. The default way calls `get_queryset`, which needs a project."""
        if self.view.action != "list":
            return []
        filterset_class = getattr(self.view, "filterset_class", None)
        filters = filterset_class.base_filters if filterset_class else {}
        filter_parameters = [OpenApiParameter(name, list_filter.value_type) for name, list_filter in filters.items()]
        return [PageParametersSerializer, *filter_parameters]

    def get_serializer_name(self, serializer: Any, direction: Any) -> str:
        """Return the class's name without `Request`, which drf-spectacular appends to every request body's name."""
        return super().get_serializer_name(serializer, direction).replace("RequestSerializer", "Serializer")

    def _is_list_view(self, serializer: Any = None) -> bool:
        return self.view.action == "list" or openapi.is_list_serializer(serializer)

    def _is_create_operation(self) -> bool:
        return False

    def _get_paginator(self) -> Any:
        return super()._get_paginator() if self.view.action == "list" else None

    def get_filter_backends(self) -> list[Any]:
        return []

    def _map_serializer_field(self, field: Any, direction: Any, bypass_extensions: bool = False) -> dict[str, Any]:
        schema = super()._map_serializer_field(field, direction, bypass_extensions)
        # A nullable field of any type comes out as "exactly one of anything and null", which null does not satisfy.
        if schema and {} in schema.get("oneOf", []):
            del schema["oneOf"]
        return schema

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error_schema = self.resolve_serializer(ErrorSerializer(), direction).ref
        error_response = {"description": "An error.", "content": {"application/json": {"schema": error_schema}}}
        return super()._get_response_bodies(direction) | dict.fromkeys(ERROR_STATUS_CODES, error_response)


class ProjectTokenScheme(OpenApiAuthenticationExtension):
    target_class = "workspace.rest.authentication.ProjectTokenAuthentication"
    name = "Token"

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class BrowserSessionScheme(OpenApiAuthenticationExtension):
    target_class = "workspace.rest.authentication.BrowserSessionAuthentication"
    name = "Session"

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": settings.SESSION_COOKIE_NAME}
