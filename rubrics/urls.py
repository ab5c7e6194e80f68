"""The URLs of the pages on queries, rubrics, generations and spot checks."""

from django.urls import path

from rubrics.models import Generation
from rubrics.views import framework, generation, queries, review, spot_checks

urlpatterns = [
    path("rubrics/", queries.list_queries, name="rubrics"),
    path("rubrics/new/", queries.create_query, name="new-query"),
    path("rubrics/<int:id>/", review.show_rubric, name="query"),
    path("rubrics/<int:id>/next/", review.skip_rubric, name="next-rubric"),
    path("rubrics/<int:id>/edit/", review.edit_rubric, name="edit-rubric"),
    path("rubrics/<int:id>/decide/", review.review_rubric, name="decide-rubric"),
    path("rubrics/write/", generation.generate_rubrics, name="generate"),
    path("rubrics/write/<int:id>/", generation.show_generation, name="generation"),
    path("rubrics/link/", generation.revise_items, {"kind": Generation.Kind.LINK}, name="link-items"),
    path("rubrics/refresh/", generation.revise_items, {"kind": Generation.Kind.REFRESH}, name="refresh-items"),
    path("rubrics/stages/<int:id>/", generation.list_stages, name="stages"),
    path("rubrics/prompts/", generation.edit_prompts, name="prompts"),
    path("rubrics/spot-checks/", spot_checks.list_spot_checks, name="spot-checks"),
    path("rubrics/spot-checks/<int:id>/", spot_checks.show_spot_check, name="spot-check"),
    path("framework/touched/", framework.show_affected_rubrics, name="affected-rubrics"),
    path("framework/criteria/<int:id>/uses/", framework.show_criterion_usage, name="criterion-uses"),
    path("framework/gaps/", framework.show_gaps, name="gaps"),
]
