"""The URLs of the framework's pages."""

from django.urls import include, path

from criteria.views import criterion, editor, files, proposals, releases

framework_patterns = [
    path("", editor.show_framework, name="framework"),
    path("add/<int:level>/", editor.add_node, name="add-node"),
    path("nodes/<int:id>/", editor.edit_node, name="edit-node"),
    path("nodes/<int:id>/move/", editor.move_node, name="move-node"),
    path("nodes/<int:id>/retire/", editor.retire_node, name="retire-node"),
    path("criteria/retired/", criterion.list_retired_criteria, name="retired"),
    path("criteria/<int:id>/", criterion.show_criterion, name="criterion"),
    path("criteria/<int:id>/merge/", criterion.merge_criterion, name="merge"),
    path("criteria/<int:id>/split/", criterion.split_criterion, name="split"),
    path("criteria/<int:id>/restore/", criterion.restore_criterion, name="restore"),
    path("publish/", releases.publish_draft, name="publish"),
    path("releases/", releases.list_releases, name="releases"),
    path("releases/<int:number>/", releases.show_release, name="release"),
    path("import/", files.upload_framework, name="import-framework"),
    path("import/confirm/", files.confirm_import, name="confirm-framework"),
    path("starters/", files.add_template, name="add-framework-template"),
    path("export/", files.export_framework, name="export-framework"),
    path("proposals/", proposals.list_proposals, name="proposals"),
    path("proposals/new/", proposals.create_proposal, name="propose"),
    path("proposals/<int:id>/", proposals.review_proposal, name="proposal"),
]
urlpatterns = [path("framework/", include(framework_patterns))]
