"""URL patterns of the error taxonomy's pages, under `taxonomy/`."""

from django.urls import path

from judging.taxonomy.views import jobs, modes, versions

urlpatterns = [
    path("", versions.show_taxonomy, name="taxonomy"),
    path("mine/", jobs.mine_traces, name="mine"),
    path("classify/", jobs.classify_responses, name="classify"),
    path("import/", versions.upload_taxonomy, name="import-taxonomy"),
    path("versions/<int:number>/", versions.download_or_update_version, name="taxonomy-version"),
    path("traces/", modes.list_held_out_traces, name="taxonomy-traces"),
    path("new-mode/", modes.add_mode, name="new-mode"),
    path("modes/<slug:mode_id>/", modes.edit_mode, name="mode"),
]
