"""Mines a taxonomy from GSM8K's wrong solutions, and compares it with the teachers' categories in stepverify."""

import json
import os
import random
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from apter.backends import connect
from apter.backends.base import Model, ModelSpec
from apter.backends.scheduler import gather, run_tasks
from apter.cases import Case
from apter.taxonomy import Taxonomy
from apter.taxonomy.files import diagnose_traces, iter_wrong_traces
from apter.taxonomy.grouping import find_nearest_text
from apter.taxonomy.mining import build_taxonomy
from apter.text import compute_digest
from benchmarks.case_files import read_case_file
from benchmarks.result import Result

OTHER_CATEGORY = "None of the above"


class MiningStatistics(NamedTuple):
    """Counts from before the keywords and the modes are merged."""

    diagnosed_count: int
    mode_count: int
    keyword_count: int
    compression_ratio: float


def measure_mining(options: Namespace) -> Iterator[Result]:
    taxonomy, statistics = load_or_mine_taxonomy(options)
    yield Result(f"Of {options.traces} wrong traces, those with a diagnosed error", statistics.diagnosed_count)
    yield Result(f"Keywords after merging {statistics.keyword_count}", len(taxonomy.group_by_keyword()))
    yield Result(f"Modes after merging {statistics.mode_count}", len(taxonomy.modes))
    yield Result("Fraction of the traces' text that remains after compression", statistics.compression_ratio)
    yield from _compare_with_teachers(taxonomy, connect_model(options), options.data)


def connect_model(options: Namespace) -> Model:
    return connect(ModelSpec(options.model, options.base_url, os.environ.get("APTER_API_KEY", ""), concurrency=16))


def load_or_mine_taxonomy(options: Namespace) -> tuple[Taxonomy, MiningStatistics]:
    """Return the taxonomy that `options.model` mines from `options.traces` traces, cached in `options.work`."""
    cache_key = compute_digest(options.model, options.base_url, options.traces, length=8)
    cache_directory = options.work / f"taxonomy-{cache_key}"
    taxonomy_path = cache_directory / "taxonomy.json"
    statistics_path = cache_directory / "statistics.json"
    if not statistics_path.exists():
        cases = _sample_wrong_solutions(options.data, options.traces)
        taxonomy, statistics = _mine_taxonomy(connect_model(options), cases, cache_directory)
        taxonomy_path.write_text(taxonomy.to_json())
        statistics_path.write_text(json.dumps(statistics._asdict()))
    statistics = MiningStatistics(**json.loads(statistics_path.read_text()))
    return Taxonomy.model_validate_json(taxonomy_path.read_text()), statistics


def _mine_taxonomy(model: Model, cases: list[Case], cache_directory: Path) -> tuple[Taxonomy, MiningStatistics]:
    traces_by_source = dict(iter_wrong_traces(cases))
    diagnoses_by_source = dict(diagnose_traces(traces_by_source.items(), model, cache_directory))
    modes = []
    # Diagnoses arrive in the order of completion, so sorting makes the taxonomy reproducible.
    for source in sorted(diagnoses_by_source, key=lambda source: source.query):
        modes += diagnoses_by_source[source].build_modes(source)
    query_ids = [source.query for source in traces_by_source]
    [taxonomy] = run_tasks([build_taxonomy(model, modes, query_ids)], [model])

    diagnoses = diagnoses_by_source.values()
    compressed_length = sum(len(diagnosis.compressed) for diagnosis in diagnoses)
    original_length = sum(len(trace.text) for trace in traces_by_source.values())
    return taxonomy, MiningStatistics(
        diagnosed_count=sum(1 for diagnosis in diagnoses if diagnosis.error),
        mode_count=len(modes),
        keyword_count=len({mode.keyword for mode in modes}),
        compression_ratio=compressed_length / original_length,
    )


def _compare_with_teachers(taxonomy: Taxonomy, model: Model, data_directory: Path) -> Iterator[Result]:
    """Let `model` assign each mode to a teachers' category, and yield each category's fraction of the mined errors."""
    rows = json.loads((data_directory / "stepverify" / "dataset.json").read_text())
    teacher_counts = Counter(row["error_category"] for row in rows)
    categories = [category for category in teacher_counts if category != OTHER_CATEGORY]
    tasks = (find_nearest_text(model, mode.description, categories, "kinds of error covers") for mode in taxonomy.modes)
    [mode_categories] = run_tasks([gather(tasks)], [model])
    mined_counts = Counter[str]()
    for mode, category in zip(taxonomy.modes, mode_categories, strict=True):
        mined_counts[category or OTHER_CATEGORY] += len(mode.sources)
    for category, teacher_count in teacher_counts.most_common():
        measure = f"{category} (teachers: {teacher_count / len(rows):.2f}), fraction of mined errors, model-labelled"
        yield Result(measure, mined_counts[category] / mined_counts.total())


def _sample_wrong_solutions(data_directory: Path, case_count: int) -> list[Case]:
    """Sample GSM8K problems that are not in ProcessBench, each with one wrong solution."""
    test_cases = read_case_file(data_directory / "processbench" / "gsm8k.json")
    test_questions = {_remove_whitespace(case.question) for case in test_cases}
    generator = random.Random(0)
    cases = []
    for case in read_case_file(data_directory / "gsm8k" / "example_model_solutions.jsonl"):
        wrong_responses = [response for response in case.responses if not response.correct]
        if wrong_responses and _remove_whitespace(case.question) not in test_questions:
            cases.append(case.model_copy(update={"responses": [generator.choice(wrong_responses)], "reference": ""}))
    return generator.sample(cases, case_count)


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
