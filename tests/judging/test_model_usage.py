"""The limits of a connection that judging jobs share."""

import threading

from tests.support.pages import get_page_text
from workspace.jobs.context import JobContext
from workspace.jobs.queue import claim_job, enqueue_job


def start_job_on_connection(connection, number):
    """Claim a new job with the payload `number`, open `connection` in it, and return the job's context."""
    enqueue_job(connection.project, "workspace.check", {"number": number}, actor=None)
    context = JobContext(claim_job("models"), threading.Event())
    context.model_clients.open_model(connection)
    return context


def get_slot_counts(connection):
    return list(connection.allocations.order_by("id").values_list("slot_count", flat=True))


def test_spending_cap_needs_prices(admin):
    page = admin.post("new-model", model="m", concurrency=1, spending_cap=5)

    assert "A cap needs the prices" in get_page_text(page)


def test_jobs_divide_a_connections_slots(connection):
    first_context = start_job_on_connection(connection, 1)
    second_context = start_job_on_connection(connection, 2)
    assert get_slot_counts(connection) == [8, 0]

    first_context.model_clients.sync_with_database()
    assert get_slot_counts(connection) == [4, 0]

    second_context.model_clients.sync_with_database()
    assert get_slot_counts(connection) == [4, 4]


def test_job_without_a_lease_holds_no_slots(project, connection):
    first_context = start_job_on_connection(connection, 1)
    second_context = start_job_on_connection(connection, 2)
    first_context.model_clients.sync_with_database()
    project.jobs.filter(id=first_context.job.id).update(state="queued", lease=None)

    second_context.model_clients.sync_with_database()

    assert get_slot_counts(connection)[1] == 8
