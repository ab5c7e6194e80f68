"""The verdict cache. A key is a digest of the model and of the prompt that would judge one item."""

import sqlite3
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Protocol

from apter.judge.base import ItemVerdict
from apter.judge.modes import JudgeCallResult


class VerdictCache(Protocol):
    def get_many(self, keys: Collection[str]) -> dict[str, ItemVerdict]:
        """Return the cached verdicts for `keys`, by key. Unscored verdicts are never returned."""
        ...

    def set_many(self, results: Mapping[str, JudgeCallResult]) -> None:
        """Store `results`, by key. All of them belong to one response."""
        ...


class SqliteVerdictCache:
    """A `VerdictCache` in the SQLite file `path`, or by default in memory. It stores no prompts."""

    def __init__(self, path: Path | str = ":memory:") -> None:
        self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
        # Users' existing cache files have this table name and these columns.
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS findings (key TEXT PRIMARY KEY, met, p, reason, quote) WITHOUT ROWID"
        )

    def get_many(self, keys: Collection[str]) -> dict[str, ItemVerdict]:
        placeholders = ", ".join("?" * len(keys))
        rows = self._connection.execute(f"SELECT * FROM findings WHERE key IN ({placeholders})", list(keys))
        return {key: ItemVerdict(bool(met), p, reason, quote, key) for key, met, p, reason, quote in rows}

    def set_many(self, results: Mapping[str, JudgeCallResult]) -> None:
        rows = []
        for key, result in results.items():
            verdict = result.verdict
            if verdict.met is not None:
                rows.append((key, verdict.met, verdict.p, verdict.reason, verdict.quote))
        with self._connection:
            self._connection.executemany("REPLACE INTO findings VALUES (?, ?, ?, ?, ?)", rows)
