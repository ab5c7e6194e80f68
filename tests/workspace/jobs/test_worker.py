"""How a worker runs handlers and stores their outcomes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection as database_connection

from apter.errors import InvalidInputError
from workspace.jobs.worker import Worker


def test_finished_job_has_its_handlers_message_and_full_progress(enqueue_test_job, run_queued_jobs):
    def count_one_item(context):
        context.start_progress(4, "Counting.")
        context.advance_progress()
        return "Counted."

    enqueue_test_job(count_one_item)
    job = run_queued_jobs()
    assert job.state == "done"
    assert job.message == "Counted."
    assert job.completed_count == 4


@pytest.mark.parametrize(
    ("error", "expected_message"), [(InvalidInputError("No."), "No."), (KeyError(1), "Unexpected KeyError: 1")]
)
def test_failed_job_has_the_error_as_its_message(enqueue_test_job, run_queued_jobs, error, expected_message):
    def raise_error(context):
        raise error

    enqueue_test_job(raise_error)
    job = run_queued_jobs()
    assert job.state == "failed"
    assert job.message == expected_message


def test_stopping_worker_requeues_its_job(enqueue_test_job):
    worker = Worker(["default"])

    def stop_worker(context):
        worker.stop_event.set()
        context.set_message("Continuing.")

    job = enqueue_test_job(stop_worker)
    worker.drain_queue("default")
    job.refresh_from_db()
    assert job.state == "queued"
    assert job.lost_worker_count == 0


@pytest.mark.django_db(transaction=True)
def test_concurrent_workers_run_each_job_once(enqueue_test_job):
    worker_count = 6
    job_count = 30
    start_barrier = threading.Barrier(worker_count)
    executed_indexes = []

    def record_index(context, index):
        executed_indexes.append(index)
        return "Done."

    def run_worker():
        start_barrier.wait()
        Worker(["default"]).drain_queue("default")
        database_connection.close()

    for index in range(job_count):
        enqueue_test_job(record_index, index=index)
    with ThreadPoolExecutor(worker_count) as executor:
        futures = [executor.submit(run_worker) for _ in range(worker_count)]
    for future in futures:
        future.result()
    assert sorted(executed_indexes) == list(range(job_count))
