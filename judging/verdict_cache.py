"""The verdict cache and call log of a project, stored in the database."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from os.path import commonprefix

from django.db import transaction
from django.utils import timezone

from apter.judge import ItemVerdict
from apter.judge.modes import JudgeCallResult
from judging.models import JudgeCallLog, Verdict, VerdictCacheEntry
from workspace.db.batches import iter_chunks
from workspace.models import Project

UNUSED_CALL_RETENTION = timedelta(days=7)


class ProjectVerdictCache:
    """Implements `apter.judge.cache.VerdictCache`. Writes are buffered in memory until `flush`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._pending_results: list[Mapping[str, JudgeCallResult]] = []
        self._pending_verdicts: dict[str, ItemVerdict] = {}

    def get_many(self, keys: Collection[str]) -> dict[str, ItemVerdict]:
        """Return the scored verdicts, stored or buffered, under any of `keys`."""
        entries = VerdictCacheEntry.objects.filter(key__in=keys, project=self._project, met__isnull=False)
        verdicts = {
            key: ItemVerdict(met, probability, reason, quote, key)
            for met, probability, reason, quote, key in entries.values_list("met", "p", "reason", "quote", "key")
        }
        return verdicts | {key: self._pending_verdicts[key] for key in keys if key in self._pending_verdicts}

    def set_many(self, results: Mapping[str, JudgeCallResult]) -> None:
        """Buffer `results`, which are all from one response, by cache key."""
        self._pending_results.append(results)
        for key, result in results.items():
            if result.verdict.met is not None:
                self._pending_verdicts[key] = replace(result.verdict, key=key)

    @transaction.atomic
    def flush(self) -> None:
        """Write the buffered results in bulk: one call log per response, and one cache entry per item."""
        call_logs = []
        entries = []
        for results in self._pending_results:
            call_log, response_entries = self._build_rows(results)
            call_logs.append(call_log)
            entries += response_entries
        JudgeCallLog.objects.bulk_create(call_logs)
        VerdictCacheEntry.objects.bulk_create(entries)
        self._pending_results = []
        self._pending_verdicts = {}

    def _build_rows(self, results: Mapping[str, JudgeCallResult]) -> tuple[JudgeCallLog, list[VerdictCacheEntry]]:
        """Build the unsaved rows for one response. A call that judged several items is logged once."""
        calls = list(dict.fromkeys((result.prompt, result.reply) for result in results.values()))
        prompt_prefix = commonprefix([prompt for prompt, _reply in calls])
        call_log = JudgeCallLog(
            project=self._project,
            prompt_prefix=prompt_prefix,
            calls=[[prompt.removeprefix(prompt_prefix), reply] for prompt, reply in calls],
        )
        entries = [
            VerdictCacheEntry(
                project_id=self._project.id,
                key=key,
                call_log=call_log,
                call_index=calls.index((result.prompt, result.reply)),
                met=result.verdict.met,
                p=result.verdict.p,
                reason=result.verdict.reason,
                quote=result.verdict.quote,
            )
            for key, result in results.items()
        ]
        return call_log, entries


def delete_expired_calls(project: Project) -> None:
    """Delete the call logs older than `UNUSED_CALL_RETENTION` that no verdict refers to, such as most of a run's."""
    verdict_keys = Verdict.objects.filter(judge__project=project).values("cache_key")
    used_entries = VerdictCacheEntry.objects.filter(project=project, key__in=verdict_keys)
    old_logs = JudgeCallLog.objects.filter(project=project, created_at__lt=timezone.now() - UNUSED_CALL_RETENTION)
    expired_ids = set(old_logs.values_list("id", flat=True)) - set(used_entries.values_list("call_log", flat=True))
    for chunk in iter_chunks(expired_ids):
        JudgeCallLog.objects.filter(id__in=chunk).only("id").delete()
