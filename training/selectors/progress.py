"""A project's progress from its framework to a trained model."""

from collections.abc import Mapping
from dataclasses import dataclass

from annotation.models import Label
from annotation.selectors.aggregates import has_trusted_judge
from judging.models import Verdict
from judging.selectors.responses import get_non_rollout_responses
from workspace.models import Project


@dataclass(frozen=True)
class ProjectProgress:
    has_release: bool
    has_models: bool
    has_queries: bool
    has_rubrics: bool
    has_calibrated_rubrics: bool
    has_responses: bool
    has_verdicts: bool
    has_labels: bool
    has_trusted_judge: bool


def get_project_progress(
    project: Project, state_counts: Mapping[str, int], hidden_response_ids: list[int]
) -> ProjectProgress:
    """Return which stages `project` has reached. `state_counts` has its number of queries in each rubric state."""
    query_count = sum(state_counts.values())
    return ProjectProgress(
        has_release=project.releases.exists(),
        has_models=project.connections.exists(),
        has_queries=query_count > 0,
        has_rubrics=query_count > state_counts["missing"],
        has_calibrated_rubrics=state_counts["calibrated"] > 0,
        has_responses=get_non_rollout_responses(project).exists(),
        has_verdicts=Verdict.objects.filter(judge__project=project).exists(),
        has_labels=Label.objects.filter(response__query__project=project).exists(),
        has_trusted_judge=has_trusted_judge(project, "", hidden_response_ids),
    )
