"""Creation of review tasks."""

from collections.abc import Iterable

from annotation.models import Stream, Task
from judging.models import Response
from rubrics.models import Rubric
from workspace.models import Project


def create_task(
    project: Project,
    response_id: int,
    rubric_id: int,
    item_version_ids: Iterable[int],
    *,
    stream: Stream,
    subdomain: str = "",
    inclusion: float | None = None,
    overlap: int = 1,
    is_open: bool = True,
) -> Task:
    task = project.tasks.create(
        response_id=response_id,
        rubric_id=rubric_id,
        stream=stream,
        subdomain=subdomain,
        inclusion=inclusion,
        overlap=overlap,
        is_open=is_open,
    )
    # `add()` can query the existing rows first, and a new task has none.
    through_model = Task.item_versions.through
    through_model.objects.bulk_create(
        through_model(task_id=task.id, itemversion_id=item_version_id) for item_version_id in item_version_ids
    )
    return task


def create_full_rubric_task(response: Response, rubric: Rubric, *, is_open: bool) -> Task:
    """Create a non-blind task on all items of `rubric`. If `is_open`, it is assigned before any new task is sampled."""
    item_version_ids = rubric.items.values_list("item_version", flat=True)
    return create_task(
        response.query.project, response.id, rubric.id, item_version_ids, stream=Stream.PRIORITIZED, is_open=is_open
    )
