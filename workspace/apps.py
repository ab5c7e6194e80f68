"""Start-up configuration of the workspace app."""

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.utils.module_loading import autodiscover_modules

from workspace.db.postgresql import configure_query_planner


class WorkspaceConfig(AppConfig):
    name = "workspace"

    def ready(self) -> None:
        connection_created.connect(configure_query_planner)
        # Importing these modules of each app registers its job kinds and its cached aggregates.
        autodiscover_modules("tasks", "selectors.aggregates")
