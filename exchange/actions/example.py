"""Creates the example project from the files in `exchange/example`."""

from importlib.resources import files

from django.db import transaction

from annotation.actions.task_creation import create_full_rubric_task
from apter import presets
from apter.frameworks.reading import read_framework
from criteria.actions.importing import import_criteria
from criteria.actions.releases import publish_release
from exchange.actions.imports import import_cases
from judging.selectors.responses import get_responses
from rubrics.models import Rubric
from workspace.actions.connections import add_cpu_preset, set_default_connection
from workspace.actions.projects import create_project
from workspace.models import Project, User

EXAMPLE_PROJECT_NAME = "Example: maths and medicine"


@transaction.atomic
def create_example_project(*, actor: User) -> Project:
    """Create the example project with a review task for each response that has a hint, or return the existing one."""
    existing_project = Project.objects.filter(model_generated=True).first()
    if existing_project:
        return existing_project
    project = create_project(EXAMPLE_PROJECT_NAME, actor=actor, model_generated=True)
    example_directory = files("exchange") / "example"

    framework = read_framework((example_directory / "framework.json").read_bytes(), "framework.json")
    import_criteria(project, framework.criteria, "the example", actor=None, model_generated=True)
    publish_release(project, "The model-generated example framework.", actor=None)
    add_cpu_preset(project, actor=None)
    set_default_connection(project, "judge", project.connections.get(model=presets.WRITER))

    with (example_directory / "cases.jsonl").open("rb") as file:
        import_cases(project, file, "the example", actor=None)
    for response in get_responses(project).filter(extra__has_key="hint"):
        rubric = Rubric.objects.get(current_for=response.query_id)
        create_full_rubric_task(response, rubric, is_open=True)
    return project
