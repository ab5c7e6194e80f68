"""URL patterns of the judging app's pages."""

from django.urls import include, path

from judging.views import jobs, judges, responses, rubric_checks

urlpatterns = [
    path("responses/", responses.list_responses, name="responses"),
    path("responses/<int:response_id>/", responses.show_response, name="response"),
    path("responses/sample/", jobs.sample_responses, name="sample"),
    path("responses/judge/", jobs.judge_responses, name="judge"),
    path("verdicts/<int:verdict_id>/call/", responses.show_judge_call, name="verdict-call"),
    path("judges/", judges.list_judges, name="judges"),
    path("judges/new-cascade/", judges.add_combined_judge, {"kind": "cascade"}, name="new-cascade"),
    path("judges/new-panel/", judges.add_combined_judge, {"kind": "panel"}, name="new-panel"),
    path("judges/<int:judge_id>/use/", judges.activate_judge, name="activate-judge"),
    path("judges/<int:judge_id>/retry/", jobs.retry_unscored_verdicts, name="retry-unscored"),
    path("rubrics/checks/", rubric_checks.list_flagged_rubrics, name="rubric-checks"),
    path("rubrics/<int:query_id>/checks/", rubric_checks.list_uniform_items, name="query-checks"),
    path("rubrics/versions/<int:rubric_id>/try/", rubric_checks.preview_rubric, name="preview-rubric"),
    path("taxonomy/", include("judging.taxonomy.urls")),
]
