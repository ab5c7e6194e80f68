"""The messages that report the results of review actions and jobs."""

from annotation.actions.assignment import SkipResult
from annotation.actions.defects import ResolutionResult
from annotation.actions.reviews import SubmissionResult, UndoResult
from annotation.models import DefectLevel, Review
from apter.text import format_count
from judging.models import Judge

RUBRIC_CONSEQUENCES = {
    DefectLevel.ANSWER: "The failure is confirmed.",
    DefectLevel.JUDGE: "Your verdict overrides the judge's.",
    DefectLevel.RUBRIC: "The rubric is out of training until it has been rewritten and approved.",
    DefectLevel.CRITERION: "The rubric is out of training until the item has been fixed and judged again.",
    None: "What you flagged as defective has been replaced since. Your note is kept with the review.",
}
TAXONOMY_REPORT_CONSEQUENCE = "No run starts on the taxonomy until an expert has seen this."
CHECKLIST_CONSEQUENCES = RUBRIC_CONSEQUENCES | {
    DefectLevel.RUBRIC: TAXONOMY_REPORT_CONSEQUENCE,
    DefectLevel.CRITERION: TAXONOMY_REPORT_CONSEQUENCE,
}


def format_submission_result(review: Review, result: SubmissionResult) -> str:
    """Confirm that `review` is finished, with one sentence for each distinct consequence in `result`."""
    consequences = CHECKLIST_CONSEQUENCES if review.task.rubric.is_checklist else RUBRIC_CONSEQUENCES
    sentences = ["Saved."]
    if result.has_blind_verdicts:
        sentences.append("The judge does not differ.")
    sentences += [consequences[level] for level in result.defect_levels]
    return " ".join(dict.fromkeys(sentences))


def format_skip_result(review: Review, result: SkipResult) -> str:
    if result == SkipResult.SUBDOMAIN_REMOVED:
        return f"Skipped. You will get no more tasks in {review.task.subdomain}."
    messages = {
        SkipResult.UNCHANGED: "This review is finished already, so nothing changed.",
        SkipResult.SKIPPED: "Skipped.",
        SkipResult.OUTSIDE_EXPERTISE: "Skipped. The task goes to other reviewers.",
    }
    return messages[result]


def format_undo_result(result: UndoResult) -> str:
    sentences = ["Undone."]
    if result.keeps_blind_verdicts:
        sentences.append("Your blind verdicts stay in the statistics, but you can change the one that counts.")
    elif result.was_submitted:
        sentences.append("Nothing of this review counts until you submit it again.")
    if result.has_changed_rubric:
        sentences.append("The rubric has been changed already, and stays so. An expert can restore its last version.")
    return " ".join(sentences)


def format_suggestion_result(has_suggestion: bool) -> str:
    if has_suggestion:
        return "A new item text is ready for an expert."
    return "The model found no better item text. An expert can write one."


def format_resolution_result(result: ResolutionResult) -> str:
    if not result.closed_count:
        return "The change fixes no open defect."
    closed_sentence = f"Closed {format_count(result.closed_count, 'defect')}."
    if result.judge is None:
        return f"The project has no model to judge it again. {closed_sentence}"
    return f"Judged again by {result.judge.name}. {closed_sentence}"


def format_candidate_result(judge: Judge, is_recommended: bool) -> str:
    return f"{judge.name} is recommended." if is_recommended else f"{judge.name} is not recommended."
