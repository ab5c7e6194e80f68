"""The latency of the framework and rubric pages over HTTP, in a large project against a small one."""

import random
from argparse import Namespace
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from benchmarks.result import Result, compare_latencies
from benchmarks.sites import create_temporary_site, fetch_scalar, import_cases, publish_framework
from benchmarks.timing import time_call, time_get_request
from tests.support.samples import build_verdicts
from tests.support.site import Site


class ProjectSize(NamedTuple):
    criterion_count: int
    rubric_count: int


SMALL_PROJECT = ProjectSize(criterion_count=100, rubric_count=250)
LARGE_PROJECT = ProjectSize(criterion_count=2_000, rubric_count=5_000)
ITEMS_PER_RUBRIC = 5
REPEAT_COUNT = 7
PAGES = [
    "",
    "framework/",
    "framework/publish/",
    "rubrics/",
    "rubrics/7/",
    "rubrics/7/edit/",
    "rubrics/spot-checks/",
    "responses/",
    "dashboard/",
]


def measure_page_latency(options: Namespace) -> Iterator[Result]:
    yield from compare_latencies(_measure_project(SMALL_PROJECT), _measure_project(LARGE_PROJECT))


def _measure_project(size: ProjectSize) -> dict[str, float]:
    """Return the median milliseconds of each page and action, by name, in a project of `size`."""
    with create_temporary_site() as site:
        _create_project(site, size)

        def save_criterion(revision: int) -> None:
            path = f"/p/p/framework/nodes/{size.criterion_count}/"
            site.post(path, name="Edited", definition=revision - 1, weight=1, parent=2, revision=revision)

        def approve_rubric(query_id: int) -> None:
            # Each query has one rubric version, so the two have the same ID.
            site.post(f"/p/p/rubrics/{query_id}/decide/", seen=query_id, approve="")

        latencies_ms = {}
        for page in PAGES:
            durations = [time_get_request(site.http, f"/p/p/{page}") for _ in range(REPEAT_COUNT)]
            latencies_ms[f"GET /{page}"] = median(durations)
        for name, action in {
            "Save a criterion": save_criterion,
            "Approve, until the next rubric": approve_rubric,
        }.items():
            latencies_ms[name] = 1000 * median(time_call(action, number) for number in range(1, REPEAT_COUNT + 1))
        # A rejected form also has status 200, so only the revision shows that the edits were saved.
        revision = fetch_scalar(site, f"SELECT revision FROM criteria_node WHERE id = {size.criterion_count}")
        assert revision == REPEAT_COUNT + 1, f"The criterion has revision {revision} after {REPEAT_COUNT} edits."
        return latencies_ms


def _create_project(site: Site, size: ProjectSize) -> None:
    """Start `site` with a project of seeded random text."""
    generator = random.Random(0)
    import_cases(site, (_generate_case(generator, size.criterion_count) for _ in range(size.rubric_count)))
    site.start_server().sign_up()
    criteria = [
        {
            "id": f"K{index}",
            "capability": f"Group {index // 10}",
            "name": _generate_text(generator, 5),
            "definition": _generate_text(generator, 22),
        }
        for index in range(size.criterion_count)
    ]
    publish_framework(site, criteria)


def _generate_case(generator: random.Random, criterion_count: int) -> dict:
    """Generate a case with a rubric and one judged response."""
    rubric = [
        {
            "id": f"R{number}",
            "text": _generate_text(generator, 14),
            "criterion": f"K{generator.randrange(criterion_count)}",
        }
        for number in range(1, ITEMS_PER_RUBRIC + 1)
    ]
    response_text = _generate_text(generator, 250)
    verdicts = build_verdicts(generator.choices("yn", k=ITEMS_PER_RUBRIC), judge="first")
    responses = [{"text": response_text, "verdicts": verdicts}]
    return {"prompt": _generate_text(generator, 30), "rubric": rubric, "responses": responses}


def _generate_text(generator: random.Random, word_count: int) -> str:
    words = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 9))) for _ in range(word_count)]
    return " ".join(words)
