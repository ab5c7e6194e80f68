"""A Hugging Face model in this process. One thread for each model groups the pending calls into batches."""

import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from apter.backends.base import ModelMetadata, ModelSpec, Reply, Request
from apter.backends.local.generation import generate_batch
from apter.backends.local.loaded_model import LoadedModel
from apter.backends.local.loading import load_model
from apter.backends.local.revision import compute_directory_revision
from apter.backends.local.yes_no import predict_yes_batch
from apter.errors import ModelError

BATCH_DELAY_SECONDS = 0.02
UNLOAD_AFTER_SECONDS = 300


@dataclass(eq=False)
class _Call:
    """A queued call. `payload` is a `Request` for "generate", a list of prompts for "predict", and otherwise None."""

    operation: Literal["generate", "predict", "metadata"]
    payload: Any = None
    max_batch_size: int = 1
    temperature: float = 0
    future: Future[Any] = field(default_factory=Future)

    def can_share_batch(self, other: "_Call") -> bool:
        return self.operation == other.operation and self.temperature == other.temperature


class LocalModel:
    """A `Model` that queues its calls on the worker for `spec.model`. `spec.concurrency` is the batch size."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self._worker = _get_worker(spec.model, compute_directory_revision(spec.model))

    def generate(self, request: Request) -> Future[Reply]:
        return self._worker.submit_call(_Call("generate", request, self.spec.concurrency, request.temperature))

    def predict_yes_probabilities(self, prompts: list[str]) -> Future[list[Reply]]:
        return self._worker.submit_call(_Call("predict", prompts, self.spec.concurrency))

    def get_metadata(self) -> Future[ModelMetadata]:
        return self._worker.submit_call(_Call("metadata"))


@cache
def _get_worker(model_name: str, revision: str) -> "_BatchWorker":
    """Return the shared worker for `model_name`. `revision` is only a cache key, so that changed files are reloaded."""
    return _BatchWorker(model_name)


class _BatchWorker:
    """Runs calls on the single copy of a model's weights, and unloads them after `UNLOAD_AFTER_SECONDS` idle."""

    def __init__(self, model_name: str) -> None:
        self._model_name = model_name
        self._pending_calls: list[_Call] = []
        self._condition = threading.Condition()
        self._is_running = False

    def submit_call(self, call: _Call) -> Future[Any]:
        """Queue `call`, and start the worker thread if it is not running."""
        with self._condition:
            self._pending_calls.append(call)
            self._condition.notify()
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._process_calls, daemon=True).start()
        return call.future

    def _process_calls(self) -> None:
        # The weights are referenced only by this local variable, so they are freed when the thread ends.
        loaded_model = None
        while self._wait_for_calls():
            batch = self._take_batch()
            if not batch:
                continue
            try:
                loaded_model = loaded_model or load_model(self._model_name)
                results = _run_batch(loaded_model, batch)
            except Exception as error:
                results = [self._to_model_error(error)] * len(batch)
            for call, result in zip(batch, results, strict=True):
                _resolve_future(call.future, result)

    def _wait_for_calls(self) -> bool:
        """Wait for a pending call. Returns False, and marks the worker as stopped, if none arrives in time."""
        with self._condition:
            self._is_running = bool(self._condition.wait_for(lambda: self._pending_calls, UNLOAD_AFTER_SECONDS))
            return self._is_running

    def _take_batch(self) -> list[_Call]:
        """Dequeue the oldest call that is not cancelled, with the calls that can share its batch."""
        # The delay lets calls that are submitted together arrive before the batch is formed.
        time.sleep(BATCH_DELAY_SECONDS)
        with self._condition:
            active_calls = [call for call in self._pending_calls if not call.future.cancelled()]
            batch = []
            if active_calls:
                oldest_call = active_calls[0]
                compatible_calls = [call for call in active_calls if call.can_share_batch(oldest_call)]
                batch = compatible_calls[: oldest_call.max_batch_size]
            self._pending_calls = [call for call in active_calls if call not in batch]
        return batch

    def _to_model_error(self, error: Exception) -> ModelError:
        if isinstance(error, ModelError):
            return error
        model_error = ModelError(f"{self._model_name} failed: {error}")
        model_error.__cause__ = error
        return model_error


def _run_batch(loaded_model: LoadedModel, batch: list[_Call]) -> list[Any]:
    """Run `batch`, whose calls all have the same operation, and return one result for each call."""
    operation = batch[0].operation
    if operation == "metadata":
        return [ModelMetadata(loaded_model.context_length, loaded_model.revision)] * len(batch)
    payloads = [call.payload for call in batch]
    if operation == "predict":
        return predict_yes_batch(loaded_model, payloads)
    return generate_batch(loaded_model, payloads, lambda index: batch[index].future.cancelled())


def _resolve_future(future: Future[Any], result: object) -> None:
    """Set `result` on `future`, as its exception if it is one."""
    # A future stays pending while its batch runs, so that the caller can cancel it. It may thus be cancelled by now.
    with suppress(InvalidStateError):
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)
