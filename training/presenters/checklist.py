"""The overview's checklist of the stages from criteria to a trained model."""

from typing import NamedTuple

from training.selectors.progress import ProjectProgress


class ChecklistItem(NamedTuple):
    title: str
    hint: str
    is_done: bool
    url_name: str
    permission: str = ""
    """The key of the template variable `can` that the link requires, if any."""


def build_checklist(progress: ProjectProgress, has_run: bool) -> list[ChecklistItem]:
    return [
        ChecklistItem(
            title="Publish a framework",
            hint="The criteria that experts judge answers by.",
            is_done=progress.has_release,
            url_name="framework",
        ),
        ChecklistItem(
            title="Add models",
            hint="The CPU preset needs no GPU and no key.",
            is_done=progress.has_models,
            url_name="models",
            permission="administer",
        ),
        ChecklistItem(
            title="Import queries",
            hint="A spreadsheet or a data set, with or without rubrics and responses. Hold some out, to evaluate on.",
            is_done=progress.has_queries,
            url_name="import",
            permission="administer",
        ),
        ChecklistItem(
            title="Generate rubrics",
            hint="A model turns the criteria into items for each query.",
            is_done=progress.has_rubrics,
            url_name="generate",
            permission="edit",
        ),
        ChecklistItem(
            title="Approve rubrics",
            hint="An expert reads and edits each one.",
            is_done=progress.has_calibrated_rubrics,
            url_name="rubrics",
        ),
        ChecklistItem(
            title="Sample responses",
            hint="From the model that you want to improve.",
            is_done=progress.has_responses,
            url_name="sample",
            permission="edit",
        ),
        ChecklistItem(
            title="Judge them",
            hint="A model marks each item met or unmet.",
            is_done=progress.has_verdicts,
            url_name="judge",
            permission="edit",
        ),
        ChecklistItem(
            title="Review the verdicts",
            hint="Trace each problem to the answer, the judge, the rubric or one item.",
            is_done=progress.has_labels,
            url_name="review-queue",
            permission="review",
        ),
        ChecklistItem(
            title="Get a judge that you can trust",
            hint=(
                "It takes at least 20 blind checks to tell, and often 50 to 150. "
                "If the judge falls short, improve it there."
            ),
            is_done=progress.has_trusted_judge,
            url_name="agreement",
        ),
        ChecklistItem(
            title="Train",
            hint="The approved rubrics reward a model, and what it keeps failing is repaired.",
            is_done=has_run,
            url_name="launch",
            permission="administer",
        ),
    ]
