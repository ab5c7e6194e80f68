"""Collective operations for a trainer with several processes. They also work without a process group."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as dist

T = TypeVar("T")


def get_rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def all_gather(items: list[T]) -> list[T]:
    """Return the concatenation of every process's `items`, in rank order. Blocks until all processes have called it."""
    if not dist.is_initialized():
        return items
    items_by_rank: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(items_by_rank, items)
    return [item for rank_items in items_by_rank for item in rank_items]


def run_on_main_process(function: Callable[[], T]) -> T:
    """Call `function` in the process with rank 0, and return its result in every process."""
    results = [function()] if get_rank() == 0 else []
    return all_gather(results)[0]


def wait_for_all_processes() -> None:
    """Block until all processes have called this function."""
    all_gather([])
