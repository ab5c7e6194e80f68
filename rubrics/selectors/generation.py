"""Reads of generation settings, of the items that need revising, and of a generation's statistics."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db.models import Avg, Count, Q, QuerySet

from apter.errors import InvalidInputError
from apter.generation.recipe import Recipe
from apter.generation.stages import ROLES, Role
from criteria.models import Release
from criteria.selectors.framework import get_latest_release
from rubrics.models import Generation, Instruction, Item
from rubrics.selectors.items import get_stale_items, get_unlinked_items
from workspace.models import Connection, Project
from workspace.selectors.connections import get_default_connection


@dataclass(frozen=True)
class GenerationSetup:
    """The model for each role, and the pipeline's settings."""

    connections_by_role: Mapping[Role, Connection]
    config: Recipe = field(default_factory=Recipe)

    @property
    def role_overrides(self) -> dict[Role, Connection]:
        """Return the connections of the roles that do not use the main model, which is the analyst's."""
        main_connection = self.connections_by_role["analyst"]
        return {
            role: connection for role, connection in self.connections_by_role.items() if connection != main_connection
        }


@dataclass(frozen=True)
class RefinerStatistics:
    """The refiner's effect on the rubrics of one generation. The means are None if `rubric_count` is 0."""

    rubric_count: int
    unchanged_count: int
    mean_items_before: float | None
    mean_items_after: float | None


def build_setup(
    main_connection: Connection, role_overrides: Mapping[Role, Connection | None], config: Recipe
) -> GenerationSetup:
    """Assign `main_connection` to every role that has no connection in `role_overrides`."""
    return GenerationSetup({role: role_overrides.get(role) or main_connection for role in ROLES}, config)


def get_default_setup(project: Project) -> GenerationSetup | None:
    """Return the setup that last generated rubrics from the framework, or None if `project` has no model.

    Generations with a baseline method are ignored, so that a baseline is only repeated on request.
    """
    default_connection = get_default_connection(project, "writer")
    if not default_connection:
        return None
    generations = project.generations.filter(kind=Generation.Kind.WRITE, config__method="framework")
    last_generation = generations.order_by("id").last()
    connection_ids = last_generation.connection_ids_by_role if last_generation else {}
    config = Recipe(**last_generation.config) if last_generation else Recipe()
    connections_by_id = project.connections.in_bulk()
    connections_by_role = {role: connections_by_id.get(connection_ids.get(role), default_connection) for role in ROLES}
    return GenerationSetup(connections_by_role, config)


def require_default_setup(project: Project) -> GenerationSetup:
    setup = get_default_setup(project)
    if not setup:
        raise InvalidInputError("This needs a model. An admin can add one.")
    return setup


def require_latest_release(project: Project) -> Release:
    release = get_latest_release(project)
    if not release:
        raise InvalidInputError("This needs a release of the framework. Publish one first.")
    return release


def get_last_config(project: Project) -> Recipe:
    """Return the settings of the latest generation that was not a regeneration with a note, or else the defaults."""
    last_generation = project.generations.filter(kind=Generation.Kind.WRITE, note="").order_by("id").last()
    return Recipe(**last_generation.config) if last_generation else Recipe()


def get_current_instructions(project: Project) -> dict[str, Instruction]:
    """Return the latest instruction version of each role that has one."""
    return {instruction.role: instruction for instruction in project.instructions.all()}


def get_instruction_texts(project: Project) -> dict[str, str]:
    """Return the text of each role's current instructions. Empty text, or a missing role, means the default ones."""
    return {role: instruction.text for role, instruction in get_current_instructions(project).items()}


def get_items_to_revise(project: Project, kind: Generation.Kind) -> QuerySet[Item]:
    """Return the items that a generation of `kind`, LINK or REFRESH, would change."""
    release = require_latest_release(project)
    if kind == Generation.Kind.LINK:
        return get_unlinked_items(release)
    return get_stale_items(project, release.criteria)


def get_refiner_statistics(generation: Generation) -> RefinerStatistics:
    statistics = generation.tasks.exclude(refiner_changed=None).aggregate(
        rubric_count=Count("id"),
        unchanged_count=Count("id", filter=Q(refiner_changed=False)),
        mean_items_before=Avg("unrefined_item_count"),
        mean_items_after=Avg("refined_item_count"),
    )
    return RefinerStatistics(**statistics)
