"""The row lock that serializes writes to one run."""

from training.models import Run


def lock_run(run: Run) -> None:
    """Lock the run's row until the current transaction ends."""
    Run.objects.select_for_update(no_key=True).only("id").get(id=run.id)
