"""A single-threaded scheduler for tasks that wait on models.

A task is a generator that yields a list of futures, and is resumed when all of them are done. Its own code, including
database writes, therefore runs in the caller's thread while the models work concurrently.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from apter.backends.base import Model, Reply, Request
from apter.errors import BudgetExceededError

T = TypeVar("T")
KeyT = TypeVar("KeyT")
Task = Generator[Sequence[Future[Any]], None, T]

HEARTBEAT_INTERVAL_SECONDS = 0.25
TASKS_PER_CONCURRENT_REQUEST = 2


def run_tasks(
    tasks: Iterable[Task[T]], models: Iterable[Model], heartbeat: Callable[[], object] = lambda: None
) -> Iterator[T]:
    """Run `tasks` concurrently, and yield their results in order of completion.

    The concurrency of `models` limits how many tasks are in progress. `heartbeat` is called at least every
    `HEARTBEAT_INTERVAL_SECONDS`; if it raises, the pending calls are cancelled. After a task raises
    `BudgetExceededError`, no task is started, and the error is re-raised once those in progress have finished.
    """
    specs = {model.spec for model in models}
    total_concurrency = sum(spec.concurrency for spec in specs)
    max_active_tasks = max(1, TASKS_PER_CONCURRENT_REQUEST * total_concurrency)
    yield from _Scheduler(tasks, max_active_tasks).run(heartbeat)


class _Scheduler(Generic[T]):
    """The state of one call to `run_tasks`."""

    def __init__(self, tasks: Iterable[Task[T]], max_active_tasks: int) -> None:
        self._unstarted_tasks = iter(tasks)
        self._max_active_tasks = max_active_tasks
        self._futures_by_task: dict[Task[T], Sequence[Future[Any]]] = {}
        self._notified_tasks: SimpleQueue[Task[T]] = SimpleQueue()
        """A task is put here, from any thread, whenever one of its futures is done."""
        self._budget_errors: list[BudgetExceededError] = []

    def run(self, heartbeat: Callable[[], object]) -> Iterator[T]:
        try:
            yield from self._start_tasks()
            while self._futures_by_task:
                heartbeat()
                task = self._wait_for_ready_task()
                if task is not None:
                    yield from self._advance_task(task)
                    yield from self._start_tasks()
            if self._budget_errors:
                raise self._budget_errors[0]
        finally:
            self._cancel_tasks()

    def _start_tasks(self) -> Iterator[T]:
        """Start tasks up to the limit, and yield the results of those that finish without waiting."""
        while not self._budget_errors and len(self._futures_by_task) < self._max_active_tasks:
            task = next(self._unstarted_tasks, None)
            if task is None:
                return
            yield from self._advance_task(task)

    def _wait_for_ready_task(self) -> Task[T] | None:
        """Wait for one notification, and return its task if all the task's futures are done."""
        try:
            task = self._notified_tasks.get(timeout=HEARTBEAT_INTERVAL_SECONDS)
        except Empty:
            return None
        if task in self._futures_by_task and all(future.done() for future in self._futures_by_task[task]):
            return task
        return None

    def _advance_task(self, task: Task[T]) -> Iterator[T]:
        """Run `task` until it has futures to wait for. If it finishes instead, yield its result."""
        try:
            futures = next(task)
            while not futures:
                futures = next(task)
        except StopIteration as stop:
            self._futures_by_task.pop(task, None)
            yield stop.value
        except BudgetExceededError as error:
            self._futures_by_task.pop(task, None)
            self._budget_errors.append(error)
        else:
            self._futures_by_task[task] = futures
            notified_tasks = self._notified_tasks
            for future in futures:
                future.add_done_callback(lambda _: notified_tasks.put(task))

    def _cancel_tasks(self) -> None:
        for task, futures in self._futures_by_task.items():
            for future in futures:
                future.cancel()
            task.close()


def generate_reply(model: Model, request: Request) -> Task[Reply]:
    """Send `request` to `model`, and return the reply."""
    future = model.generate(request)
    yield [future]
    return future.result()


def with_key(key: KeyT, task: Task[T]) -> Task[tuple[KeyT, T]]:
    """Run `task`, and return `key` with its result, so that results can be identified in any order."""
    result = yield from task
    return key, result


def gather(tasks: Iterable[Task[T]]) -> Task[list[T]]:
    """Run `tasks` concurrently, and return their results in the same order.

    If one raises `BudgetExceededError`, the error is re-raised after the others have finished.
    """
    active_tasks = dict(enumerate(tasks))
    results: dict[int, T] = {}
    budget_errors = []
    while active_tasks:
        futures: list[Future[Any]] = []
        for index, task in list(active_tasks.items()):
            try:
                futures += next(task)
            except StopIteration as stop:
                results[index] = stop.value
                del active_tasks[index]
            except BudgetExceededError as error:
                budget_errors.append(error)
                del active_tasks[index]
        yield futures
    if budget_errors:
        raise budget_errors[0]
    return [results[index] for index in sorted(results)]
