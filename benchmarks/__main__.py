"""Run one benchmark and print its results: `python -m benchmarks NAME [--data DIR] [--json]`."""

import argparse
import json
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from apter import presets
from apter.training.config import PRESETS

BENCHMARK_NAMES = (
    "rubrics",
    "judge",
    "calibration",
    "training",
    "rewards",
    "taxonomy",
    "files",
    "site",
    "faults",
    "gpu",
)
"""The modules of this package that have `run_benchmark(options)`."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BENCHMARK_NAMES)
    parser.add_argument(
        "--data", type=Path, help="the directory of the data sets; without it, parts that need them are skipped"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--only", help="one part of the benchmark")
    parser.add_argument(
        "--work", type=Path, default=Path(".benchmarks"), help="the directory that caches model calls, for resuming"
    )
    parser.add_argument("--queries", type=int, default=12, help="the size of the seeded subset")
    parser.add_argument("--traces", type=int, default=40, help="the number of wrong traces to mine")
    parser.add_argument("--model", default=presets.WRITER)
    parser.add_argument("--base-url", default="", help="the URL of the server that has --model")
    parser.add_argument("--tasks", type=int, default=10_000, help="the number of queries in a generated project")
    parser.add_argument("--peer-python", help="the Python of an environment that has Label Studio or autorubric")

    training = parser.add_argument_group("training", "A model may be NAME@URL. --model writes the repairs.")
    training.add_argument("--policy", default=presets.POLICY)
    training.add_argument("--judge", default=presets.PROSE_JUDGE)
    training.add_argument("--preset", default="cpu", choices=PRESETS)
    training.add_argument("--steps", type=int, help="default: the preset's")
    training.add_argument("--seeds", type=int, default=3)
    training.add_argument("--cases", type=Path, help="a case file with approved rubrics and splits, instead of K-QA")
    training.add_argument("--sets", type=Path, nargs="*", default=[], help="test sets, in any format that imports")
    return parser


def main() -> None:
    options = build_parser().parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    results = import_module(f"benchmarks.{options.name}").run_benchmark(options)
    if options.json:
        print(json.dumps([asdict(result) for result in results], indent=2))
    else:
        for result in results:
            print(result, flush=True)


if __name__ == "__main__":
    main()
