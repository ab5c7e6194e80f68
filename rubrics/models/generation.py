"""Requests to generate or revise rubrics, and the record of their model calls."""

from django.db import models

from apter.generation.formatting import format_stage_output
from criteria.models import Release
from rubrics.models.versions import Query, Rubric
from workspace.models import Job, Project, User


class Instruction(models.Model):
    """One version of a project's custom instructions for a generation role. Empty text selects the default ones."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="instructions")
    role = models.CharField(max_length=20)
    number = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "role", "number"], name="unique_instruction_number")]


class Generation(models.Model):
    """A request to generate or revise the rubrics of some queries. `config` holds the fields of a Recipe."""

    class Kind(models.TextChoices):
        WRITE = "write", "Generating rubrics"
        LINK = "link", "Linking items to criteria"
        REFRESH = "refresh", "Rewriting items for changed criteria"

    kind = models.CharField(max_length=10, choices=Kind)
    project = models.ForeignKey(Project, models.CASCADE, related_name="generations")
    release = models.ForeignKey(Release, models.CASCADE, null=True, related_name="+")
    connection_ids_by_role = models.JSONField(help_text="The connection of each role.")
    config = models.JSONField()
    instructions = models.ManyToManyField(Instruction, related_name="+")
    note = models.TextField(blank=True)
    reviewer_feedback = models.JSONField(
        default=dict, help_text="Notes on resolved defects, by criterion, as they were at its start."
    )
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")


class GenerationTask(models.Model):
    """The work of a generation on one query. `replaces` is the query's rubric at the start of the generation."""

    generation = models.ForeignKey(Generation, models.CASCADE, related_name="tasks")
    query = models.ForeignKey(Query, models.CASCADE, related_name="generation_tasks")
    replaces = models.ForeignKey(Rubric, models.CASCADE, null=True, related_name="+")
    result = models.OneToOneField(Rubric, models.CASCADE, null=True, related_name="generation_task")
    finished = models.BooleanField(default=False)
    error_message = models.TextField(blank=True)
    no_matching_criterion = models.BooleanField(default=False, help_text="The router found no criterion for it.")
    unrefined_item_count = models.PositiveSmallIntegerField(null=True)
    refined_item_count = models.PositiveSmallIntegerField(null=True)
    refiner_changed = models.BooleanField(null=True)


class Route(models.Model):
    """A criterion that the router selected for a task's query."""

    task = models.ForeignKey(GenerationTask, models.CASCADE, related_name="routes")
    criterion = models.CharField(max_length=200, db_index=True)


class Stage(models.Model):
    """One model call of a task. `role` names the prompt template, and `output` is null if the reply was unusable."""

    task = models.ForeignKey(GenerationTask, models.CASCADE, related_name="stages")
    key = models.CharField(max_length=16)
    role = models.CharField(max_length=20)
    model = models.CharField(max_length=500)
    prompt = models.TextField()
    reply = models.TextField()
    output = models.JSONField(null=True)
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()

    class Meta:
        ordering = ["id"]

    @property
    def title(self) -> str:
        return self.role.replace("_", " ").capitalize()

    @property
    def output_lines(self) -> list[tuple[str, str]]:
        """Return `output` as pairs of a label and a text."""
        return list(format_stage_output(self.output or {}))
