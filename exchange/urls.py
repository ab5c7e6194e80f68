"""URLs of the import, export and erasure pages."""

from django.urls import path

from exchange import views

urlpatterns = [
    path("example/", views.open_example_project, name="example"),
    path("import/", views.import_project, name="import-project"),
    path("apter_reward.py", views.download_verl_reward, name="verl-reward"),
    path("case.schema.json", views.get_case_schema, name="case-schema"),
    path("p/<slug:slug>/files/", views.show_import_export, name="import"),
    path("p/<slug:slug>/files/<int:id>/", views.show_upload, name="upload"),
    path("p/<slug:slug>/rubrics/<int:id>/erase/", views.confirm_query_erasure, name="erase-query"),
    path("p/<slug:slug>/settings/delete/", views.submit_project_deletion, name="delete-project"),
    path("p/<slug:slug>/files/export/", views.download_export, name="export"),
]
