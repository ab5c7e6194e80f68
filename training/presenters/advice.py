"""The recommendation of what to do next about a run."""

from collections.abc import Callable
from typing import NamedTuple

from django.urls import reverse

from training.models import Run
from training.selectors.deficiencies import Deficiency
from training.selectors.evaluation_metrics import EvaluationMetric
from training.selectors.queries import get_held_out_queries
from workspace.models import Job, Role


class Advice(NamedTuple):
    text: str
    button_label: str
    url: str
    required_role: Role = Role.VIEWER


def recommend_next_action(
    run: Run, deficiencies: list[Deficiency], evaluation_average: EvaluationMetric | None
) -> Advice:
    """Return the most urgent advice for `run`. Problems with the judge rank high, since every metric depends on it."""
    if run.job.is_stopped:
        text = f"Run {run.number} has stopped before its end."
        return Advice(text, "Open the run", _build_url(run, "run", run.number))
    judge_advice = _recommend_judge_action(run, deficiencies)
    if judge_advice:
        return judge_advice
    if run.job.state != Job.State.DONE:
        text = "Its rollouts are reaching the review queue. Reading a few shows reward hacking early."
        return Advice(text, "Review them", _build_url(run, "review-queue"), Role.ANNOTATOR)
    return _recommend_action_after_run(run, deficiencies, evaluation_average)


def _recommend_judge_action(run: Run, deficiencies: list[Deficiency]) -> Advice | None:
    """Return advice if the judge is untrusted or unmeasured on a criterion that is failing or was repaired."""
    flagged = [deficiency for deficiency in deficiencies if deficiency.state]
    untrusted = _find_first(flagged, lambda deficiency: deficiency.is_judge_trusted is False)
    if untrusted:
        text = f"The judge is not trusted on “{untrusted.name}”, so training cannot fix it."
        return Advice(text, "Improve the judge", _build_url(run, "new-candidate", run.judge_id), Role.EXPERT)
    unmeasured = _find_first(flagged, lambda deficiency: deficiency.is_judge_trusted is None)
    if unmeasured:
        text = f"Blind checks would show whether “{unmeasured.name}” is the model's fault or the judge's."
        return Advice(text, "Do blind checks", _build_url(run, "review-queue", queue="blind"), Role.ANNOTATOR)
    return None


def _recommend_action_after_run(
    run: Run, deficiencies: list[Deficiency], evaluation_average: EvaluationMetric | None
) -> Advice:
    """Return advice for a finished run: evaluate it, then look at whatever still fails."""
    snapshot = run.snapshots.first()
    if snapshot and not evaluation_average and get_held_out_queries(run.project).exists():
        text = "Training's own reward proves little. See how the model does on queries that it has not seen."
        return Advice(text, "Evaluate it", _build_url(run, "new-evaluation", snapshot=snapshot.id), Role.EXPERT)
    relapsed = _find_first(deficiencies, lambda deficiency: deficiency.repair_helped is False)
    if relapsed:
        text = f"The repair of “{relapsed.name}” did not last. See whether its samples were good."
        samples_url = _build_url(run, "run-samples", run.number, criterion=relapsed.criterion)
        return Advice(text, "Read the samples", samples_url)
    rollouts_url = _build_url(run, "run-rollouts", run.number)
    if run.judge.taxonomy_id:
        text = "A policy can learn errors that the taxonomy does not list. Read a few answers, and mine again."
        return Advice(text, "Read rollouts", rollouts_url)
    persistent = _find_first(deficiencies, lambda deficiency: deficiency.is_persistent)
    if persistent:
        text = f"“{persistent.name}” still fails. Ada-IFT with a strong repair model targets it."
        return Advice(text, "Launch a run", _build_url(run, "launch"), Role.ADMIN)
    text = "Nothing fails persistently. Read a few answers before you rely on the model."
    return Advice(text, "Read rollouts", rollouts_url)


def _find_first(deficiencies: list[Deficiency], predicate: Callable[[Deficiency], bool]) -> Deficiency | None:
    return next(filter(predicate, deficiencies), None)


def _build_url(run: Run, url_name: str, *arguments: int, **query: int | str) -> str:
    return reverse(url_name, args=[run.project.slug, *arguments], query=query)
