"""The URLs under `/api/`: every app's routes, their OpenAPI schema and its browsable page."""

from functools import cache

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from django.views.generic import TemplateView
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer

APPS = ("workspace", "criteria", "rubrics", "judging", "annotation", "training", "exchange")


@cache
def render_openapi_schema() -> bytes:
    schema = SchemaGenerator().get_schema(public=True)
    return OpenApiJsonRenderer().render(schema)


@require_safe
def show_openapi_schema(request: HttpRequest) -> HttpResponse:
    return HttpResponse(render_openapi_schema(), content_type="application/json")


@csrf_exempt
def reject_unknown_path(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": f"Not found: {request.path}. The routes are listed at /api/docs."}, status=404)


urlpatterns = [
    path("openapi.json", show_openapi_schema, name="api-schema"),
    path("docs", TemplateView.as_view(template_name="api_docs.html"), name="api-docs"),
    *(path("", include(f"{app}.api.urls")) for app in APPS),
    re_path("", reject_unknown_path),
]
