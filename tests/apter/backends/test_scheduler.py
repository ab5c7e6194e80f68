"""Tests of the task scheduler."""

from concurrent.futures import Future

import pytest

from apter.backends.base import Request, build_user_messages
from apter.backends.scheduler import gather, run_tasks
from apter.errors import BudgetExceededError

REQUEST = Request(build_user_messages("Hi"), 5)


def test_active_tasks_are_limited_by_the_model_concurrency(model):
    started_numbers = []

    def run_task(number):
        started_numbers.append(number)
        yield [model.generate(REQUEST) for _ in range(2)]
        return number

    results = run_tasks(map(run_task, range(100)), [model])
    first_result = next(results)

    assert len(started_numbers) == 2 * model.spec.concurrency
    assert sorted([first_result, *results]) == list(range(100))


def test_heartbeat_exception_cancels_pending_futures(model):
    pending_future = Future()

    def wait_forever():
        yield [pending_future]

    def raise_interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(run_tasks([wait_forever()], [model], raise_interrupt))

    assert pending_future.cancelled()


def test_budget_error_lets_active_tasks_finish_and_starts_no_other(model):
    finished_names = []

    def run_task(name):
        if name == "over budget":
            raise BudgetExceededError("The cap is reached.")
        yield [model.generate(REQUEST)]
        finished_names.append(name)

    with pytest.raises(BudgetExceededError):
        list(run_tasks(map(run_task, ["active", "over budget", "unstarted"]), [model]))

    assert finished_names == ["active"]


def test_gather_returns_results_in_task_order(model):
    def run_task(call_count):
        for _ in range(call_count):
            yield [model.generate(REQUEST)]
        return call_count

    [results] = run_tasks([gather(map(run_task, [2, 0, 1]))], [model])

    assert results == [2, 0, 1]
