"""A judge that consists of one model in one mode."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

from apter.backends.base import Model
from apter.backends.scheduler import Task
from apter.cases import Item
from apter.judge.base import BaseJudge, ItemVerdict, JudgeInput
from apter.judge.cache import SqliteVerdictCache, VerdictCache
from apter.judge.guidance import Guidance, exclude_query_guidance
from apter.judge.modes import Mode, judge_in_mode, render_judge_prompt, select_mode
from apter.text import compute_digest


class Judge(BaseJudge):
    """Judges with `model` in `mode`, which defaults to the best one that the model supports.

    `cache` defaults to an in-memory cache, so an item is scored at most once for the same text. `guidance` has the
    reviewers' notes and few-shot examples, by criterion ID.
    """

    def __init__(
        self,
        model: Model,
        mode: Mode | None = None,
        cache: VerdictCache | None = None,
        guidance: Mapping[str, Guidance] | None = None,
    ) -> None:
        self.model = model
        self.mode = mode or select_mode(model.spec.capabilities)
        self._cache = cache or SqliteVerdictCache()
        self._guidance = guidance or {}
        self._in_progress: dict[str, Future[None]] = {}
        """By cache key: a future that is done when the task that is judging the key has ended."""

    @property
    def models(self) -> list[Model]:
        return [self.model]

    def judge_items(self, judge_input: JudgeInput, items: Sequence[Item]) -> Task[list[ItemVerdict]]:
        judge_input = self._add_guidance(judge_input, items)
        keys = [self._compute_cache_key(judge_input, item) for item in items]
        yield from self._wait_for_duplicates(keys)
        verdicts_by_key = self._cache.get_many(keys)
        uncached_items = {key: item for key, item in zip(keys, items, strict=True) if key not in verdicts_by_key}
        if uncached_items:
            verdicts_by_key |= yield from self._judge_uncached_items(judge_input, uncached_items)
        return [verdicts_by_key[key] for key in keys]

    def _add_guidance(self, judge_input: JudgeInput, items: Sequence[Item]) -> JudgeInput:
        """Return `judge_input` with the guidance from other queries for the criteria of `items`."""
        guidance = {
            item.criterion: self._guidance[item.criterion] for item in items if item.criterion in self._guidance
        }
        if not guidance:
            return judge_input
        return judge_input._replace(guidance=exclude_query_guidance(guidance, judge_input.prompt))

    def _compute_cache_key(self, judge_input: JudgeInput, item: Item) -> str:
        """Hash the model's identity and the prompt for `item` alone, so the key is independent of the other items."""
        spec = self.model.spec
        prompt = render_judge_prompt(self.mode, judge_input, [item])
        return compute_digest(spec.model, spec.base_url, spec.capabilities.revision, prompt, length=32)

    def _wait_for_duplicates(self, keys: list[str]) -> Task[None]:
        """Wait until no other task is judging any of `keys`, so that its verdicts can be read from the cache."""
        while True:
            futures = {self._in_progress[key] for key in keys if key in self._in_progress}
            if not futures:
                return
            yield list(futures)

    def _judge_uncached_items(
        self, judge_input: JudgeInput, items_by_key: dict[str, Item]
    ) -> Task[dict[str, ItemVerdict]]:
        """Call the model for `items_by_key`, cache the results, and return the verdicts by key."""
        completion_signal = Future[None]()
        self._in_progress |= dict.fromkeys(items_by_key, completion_signal)
        try:
            results = yield from judge_in_mode(self.model, self.mode, judge_input, list(items_by_key.values()))
            results_by_key = dict(zip(items_by_key, results, strict=True))
            self._cache.set_many(results_by_key)
        finally:
            for key in items_by_key:
                del self._in_progress[key]
            # Unlike `set_result`, `cancel` also works if the scheduler has already cancelled the future.
            completion_signal.cancel()
        return {key: replace(result.verdict, key=key) for key, result in results_by_key.items()}
