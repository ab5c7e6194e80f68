"""The protocol records that describe a run and its batches to a trainer."""

from apter.text import compute_digest, format_count
from apter.training.protocol import BatchState, RunInputs, RunQuery
from training.models import RolloutBatch, Run
from training.selectors.runs import get_applied_repairs, get_excluded_query_keys


def build_batch_state(batch: RolloutBatch) -> BatchState:
    """Build the state of `batch`: its results once it is scored, and an error if its job has stopped."""
    error = ""
    if batch.job.is_stopped:
        error = batch.job.message or "Scoring was cancelled."
    return BatchState(id=batch.key, results=batch.results, error=error)


def build_trainer_inputs(run: Run) -> RunInputs:
    """Build the policy, config and queries of `run`, with the provenance that its model card lists."""
    rows = run.run_rubrics.order_by("id").values_list("rubric__query__key", "rubric__query__prompt", "rubric__number")
    queries = [RunQuery(id=query_key, prompt=prompt) for query_key, prompt, _ in rows]
    rubric_versions = [(query_key, rubric_number) for query_key, _, rubric_number in rows]
    provenance = {
        "Project": f"{run.project.name}, run {run.number}",
        "Framework": f"release {run.release.number}" if run.release else "none",
        "Rubrics": _describe_rubrics(run, rubric_versions),
        "Excluded for a defect": ", ".join(get_excluded_query_keys(run)) or "none",
        "Judge": f"{run.judge.name} ({run.judge.description})",
        "Repairs": _describe_repairs(run),
    }
    return RunInputs(policy=run.policy, config=run.config, queries=queries, provenance=provenance)


def _describe_rubrics(run: Run, rubric_versions: list[tuple[str, int | None]]) -> str:
    """Describe what the reward is based on. `rubric_versions` has each query's key and rubric version number."""
    if run.judge.taxonomy:
        return f"none; error taxonomy {run.judge.taxonomy.number}, on {format_count(len(rubric_versions), 'query')}"
    return f"{len(rubric_versions):,} calibrated at launch (digest {compute_digest(rubric_versions)})"


def _describe_repairs(run: Run) -> str:
    descriptions = [
        f"{', '.join(repair.repaired_criteria)} at step {repair.step.number}, by {repair.model_name}"
        for repair in get_applied_repairs(run).order_by("step__number")
    ]
    return "; ".join(descriptions) or "none"
