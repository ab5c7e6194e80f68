"""Uploads that wait for their import, and the records that they store as JSON."""

from typing import Literal

from django.db import models
from pydantic import BaseModel, ConfigDict, Field

from apter.cases import Case
from apter.formats.columns import Columns
from workspace.models import Job, Project

MAX_UPLOAD_NAME_LENGTH = 300

SplitOption = Literal["", "train", "validation", "test"]


class ImportOptions(BaseModel):
    """The user's choices for one import."""

    model_config = ConfigDict(extra="forbid")

    columns: Columns | None = Field(None, description="If null, the layout is recognised or the columns are guessed.")
    skip_bad_rows: bool = False
    split: SplitOption = Field("", description="The split for every query, which overrides the file's.")
    hold_out: bool = Field(
        False, description="About a fifth of the new queries that have no split go to the test split."
    )
    approve: bool = Field(False, description="Approves the rubrics that have no status in the file.")


class ImportPreview(BaseModel):
    """What a file contains and what is wrong with it, as found before anything is stored."""

    layout: str = ""
    headings: list[str] = []
    columns: Columns | None = None
    counts: dict[str, int] = Field(
        {}, description="The numbers of queries, rubric items, responses and verdicts, and of queries `known` already."
    )
    first_cases: list[Case] = []
    notes: list[str] = []
    row_errors: list[str] = Field([], description="The errors of the first hundred invalid rows.")
    bad_row_count: int = 0
    error_message: str = Field("", description="Why the file cannot be read at all.")


class Upload(models.Model):
    """A file or a data set that waits for its import. It is deleted once it is imported, or after a week."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=MAX_UPLOAD_NAME_LENGTH)
    stored_name = models.CharField(max_length=100, blank=True, help_text="Empty for a data set.")
    options = models.JSONField(default=dict)
    preview = models.JSONField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class SavedColumnMapping(models.Model):
    """The column mapping of the last import of a table with these headings."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="saved_column_mappings")
    headings_digest = models.CharField(max_length=16)
    columns = models.JSONField()
