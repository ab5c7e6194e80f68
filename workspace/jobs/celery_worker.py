"""Runs a `Worker` under Celery, for sites with a Redis broker."""

import threading

from celery import signals

from workspace.jobs.broker import DRAIN_TASK_NAME, celery_app, publish_wake_message
from workspace.jobs.worker import Worker


def run_celery_worker(worker: Worker) -> None:
    """Drain a queue of `worker` for each wake message, until the process is told to stop.

    The pool uses threads, because Celery's forked children can neither use CUDA nor share a loaded model.
    """

    @celery_app.task(name=DRAIN_TASK_NAME)
    def drain_queue(queue: str) -> None:
        worker.drain_queue(queue)

    signals.worker_shutting_down.connect(lambda **kwargs: worker.stop_event.set(), weak=False)
    threading.Thread(target=worker.run_maintenance_loop, args=[publish_wake_message], daemon=True).start()
    # The additional thread consumes wake messages while all slots are busy.
    thread_count = sum(worker.slot_counts.values()) + 1
    celery_app.worker_main(
        [
            "--quiet",
            "worker",
            "--pool=threads",
            f"--concurrency={thread_count}",
            f"--queues={','.join(worker.slot_counts)}",
            "--without-mingle",
            "--without-gossip",
            "--without-heartbeat",
        ]
    )
