"""Tests of a single judge's cache."""

import sqlite3
from contextlib import closing

import pytest

from apter.backends.base import ModelCapabilities, ModelSpec, build_user_messages
from apter.backends.scheduler import run_tasks
from apter.backends.server.model import ServerModel
from apter.cases import Item
from apter.judge import MODES, ItemVerdict, Judge
from apter.judge.cache import SqliteVerdictCache
from tests.support.judge_calls import ITEMS, RESPONSE


@pytest.mark.parametrize(("mode", "expected_call_count"), [("fast", 3), ("array", 1), ("reasoned", 1)])
def test_concurrent_duplicates_are_judged_once(model, server, mode, expected_call_count):
    judge = Judge(model, mode)
    tasks = [judge.judge_response(build_user_messages("Help?"), RESPONSE, ITEMS) for _ in range(4)]

    results = list(run_tasks(tasks, [model]))

    assert results == [results[0]] * 4
    assert len(server.requests) == expected_call_count


@pytest.mark.parametrize("mode", MODES)
def test_cache_file_leaves_only_an_edited_item_to_judge(model, server, mode, tmp_path):
    cache_path = tmp_path / "cache"
    first_verdicts = Judge(model, mode, SqliteVerdictCache(cache_path))("Help?", RESPONSE, ITEMS)
    server.requests.clear()
    edited_items = [*ITEMS[:2], Item(text="Has some")]

    verdicts = Judge(model, mode, SqliteVerdictCache(cache_path))("Help?", RESPONSE, edited_items)

    assert verdicts[:2] == first_verdicts[:2]
    assert verdicts[2].met is True
    assert len(server.requests) == 1
    assert "water" not in str(server.requests)


@pytest.mark.parametrize(
    ("mode", "released_key"),
    [
        ("fast", "eddeea58131e8733ac5c34fa8901e161"),
        ("array", "edd60e4bed2774745103852fbf23527d"),
        ("reasoned", "2ea559d6297c33556543b69cf7bf5e6a"),
    ],
)
def test_cache_file_of_an_earlier_release_is_used(server, tmp_path, mode, released_key):
    cache_path = tmp_path / "cache"
    with closing(sqlite3.connect(cache_path)) as connection, connection:
        connection.execute("CREATE TABLE findings (key TEXT PRIMARY KEY, met, p, reason, quote) WITHOUT ROWID")
        connection.execute("INSERT INTO findings VALUES (?, 0, 0.25, 'Cached.', '')", [released_key])
    # The URL is part of the key, so the judge sees a fixed one, while any call would go to the scripted server.
    model = ServerModel(ModelSpec("m", server.url))
    model.spec = ModelSpec("m", "http://model.example/v1", capabilities=ModelCapabilities(revision="r1"))

    verdicts = Judge(model, mode, SqliteVerdictCache(cache_path))("Help?", RESPONSE, ITEMS[:1])

    assert verdicts == [ItemVerdict(False, 0.25, "Cached.")]
