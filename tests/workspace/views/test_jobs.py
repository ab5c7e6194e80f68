"""Watching, cancelling and retrying jobs."""

from tests.support.pages import get_page_text


def test_job_page_shows_progress_while_the_job_runs(enqueue_test_job, run_queued_jobs, expert):
    page_texts = []

    def count_items(context):
        context.start_progress(4, "Counting.")
        context.advance_progress()
        context.set_message("Still counting.")
        page_texts.append(get_page_text(expert.get("job", context.job.id)))
        return "Counted."

    enqueue_test_job(count_items)
    run_queued_jobs()
    [page_text] = page_texts
    for expected_text in ("Still counting.", "1 of 4 done", "left.", "Cancel"):
        assert expected_text in page_text


def test_running_job_stops_when_cancelled_and_can_be_retried(enqueue_test_job, run_queued_jobs, expert):
    def cancel_first_attempt(context):
        if context.job.attempt == 1:
            expert.post("cancel-job", context.job.id)
        context.set_message("Continuing.")
        return "Done."

    job = enqueue_test_job(cancel_first_attempt)
    assert run_queued_jobs().state == "cancelled"
    assert expert.call_api("POST", f"jobs/{job.id}/retry").json()["state"] == "queued"
    retried_job = run_queued_jobs()
    assert retried_job.state == "done"
    assert retried_job.attempt == 2


def test_cancelled_queued_job_never_starts(enqueue_test_job, run_queued_jobs, expert):
    expert.post("cancel-job", enqueue_test_job().id)
    job = run_queued_jobs()
    assert job.state == "cancelled"
    assert job.attempt == 0


def test_finished_job_cannot_be_cancelled(enqueue_test_job, run_queued_jobs, expert):
    job = enqueue_test_job()
    run_queued_jobs()
    assert expert.call_api("POST", f"jobs/{job.id}/cancel").json() == {"detail": "This job has ended already."}
