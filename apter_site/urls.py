"""The root URL configuration."""

from django.urls import include, path

PROJECT_PREFIX = "p/<slug:slug>/"

urlpatterns = [
    path("api/", include("apter_site.api")),
    path("", include("workspace.urls")),
    path(PROJECT_PREFIX, include("training.urls")),
    path("", include("exchange.urls")),
    path(PROJECT_PREFIX, include("criteria.urls")),
    path(PROJECT_PREFIX, include("rubrics.urls")),
    path(PROJECT_PREFIX, include("judging.urls")),
    path(PROJECT_PREFIX, include("annotation.urls")),
]
