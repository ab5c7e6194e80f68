"""Maintenance that only SQLite needs."""

from django.db import connection


def truncate_wal() -> None:
    """Empty SQLite's write-ahead log, which keeps the old pages of deleted rows even with `secure_delete` on.

    Does nothing on PostgreSQL or inside a transaction. Returns immediately if another connection is reading, because
    waiting would block every writer. The worker's maintenance loop tries again.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        [busy_timeout_ms] = cursor.execute("PRAGMA busy_timeout").fetchone()
        try:
            cursor.execute("PRAGMA busy_timeout = 0")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {busy_timeout_ms:d}")
