"""The Celery application. A message names only a queue: jobs are claimed in the database, so none starts twice."""

from celery import Celery
from django.conf import settings

DRAIN_TASK_NAME = "apter.drain"

celery_app = Celery("apter", broker=settings.REDIS_URL)
celery_app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"global_keyprefix": "apter:", "socket_connect_timeout": 2, "max_retries": 0},
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)


def publish_wake_message(queue: str) -> None:
    """Ask one of the workers that serve `queue` to run its queued jobs."""
    celery_app.send_task(DRAIN_TASK_NAME, args=[queue], queue=queue, ignore_result=True)
