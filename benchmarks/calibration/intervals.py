"""The coverage and width of the corrected rate's 95% interval."""

import math
import random
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from statistics import fmean
from typing import NamedTuple

from apter.cases import Case
from apter.review.replay import QueueReplay
from apter.stats.correction import AuditLabel, compute_corrected_rate
from benchmarks import summhay
from benchmarks.result import Result, check_maximum, check_minimum


class JudgeAccuracy(NamedTuple):
    sensitivity: float
    specificity: float


Population = list[AuditLabel]

LABEL_COUNTS = (20, 50, 200)
MAX_SUMMHAY_WIDTHS = {20: 0.40, 50: 0.26, 200: 0.15}
"""The target for the mean width, by label count."""
TARGET_COVERAGE = 0.93
SAMPLE_COUNT = 1_000

SIMULATED_QUERY_COUNT = 100
SIMULATED_ITEMS_PER_QUERY = 20
SIMULATED_MET_RATES = (0.05, 0.3, 0.5, 0.9)
SIMULATED_ACCURACIES = (JudgeAccuracy(0.95, 0.95), JudgeAccuracy(0.8, 0.8), JudgeAccuracy(0.98, 0.4))
SIMULATED_LOG_ODDS_DEVIATIONS = (0, 1.5)


def measure_intervals(options: Namespace) -> Iterator[Result]:
    settings = product(SIMULATED_MET_RATES, SIMULATED_ACCURACIES, SIMULATED_LOG_ODDS_DEVIATIONS)
    yield from _measure_populations("simulation", [_simulate_population(*setting) for setting in settings], {})
    if options.data:
        cases = summhay.load_cases(options.data / "summhay")
        populations = [_build_population(cases, judge_name) for judge_name in summhay.get_judge_names(cases)]
        yield from _measure_populations("summhay", populations, MAX_SUMMHAY_WIDTHS)


def _measure_populations(name: str, populations: list[Population], max_widths: Mapping[int, float]) -> Iterator[Result]:
    """Compute intervals from random audits of each population, and compare them with its true met rate."""
    generator = random.Random(0)
    for label_count in LABEL_COUNTS:
        coverages = []
        widths = []
        for population in populations:
            verdict_counts = Counter(label.judge for label in population)
            true_rate = fmean(label.reviewer for label in population)
            samples = (generator.sample(population, label_count) for _ in range(SAMPLE_COUNT))
            intervals = [compute_corrected_rate(verdict_counts, sample) for sample in samples]
            covering_count = sum(1 for interval in intervals if interval.low <= true_rate <= interval.high)
            coverages.append(covering_count / SAMPLE_COUNT)
            widths += [interval.high - interval.low for interval in intervals]
        prefix = f"{name}, {label_count} labels"
        yield check_minimum(f"{prefix}: coverage", fmean(coverages), TARGET_COVERAGE)
        yield check_minimum(f"{prefix}: min coverage of {len(populations)} settings", min(coverages), TARGET_COVERAGE)
        yield check_maximum(f"{prefix}: mean width", fmean(widths), max_widths.get(label_count))
        yield Result(f"{prefix}: min width", min(widths), 0, min(widths) > 0)


def _build_population(cases: list[Case], judge_name: str) -> Population:
    """Pair each verdict of `judge_name` in `cases` with the reviewers' label."""
    entries = QueueReplay(cases, judge_name).entries
    return [
        AuditLabel(entry.key.query_id, entry.judge_met, entry.label) for entry in entries if entry.label is not None
    ]


def _simulate_population(met_rate: float, accuracy: JudgeAccuracy, log_odds_deviation: float) -> Population:
    """Simulate queries whose log-odds of a met item are normally distributed around those of `met_rate`."""
    generator = random.Random(0)
    population = []
    for query_index in range(SIMULATED_QUERY_COUNT):
        unmet_odds = (1 - met_rate) / met_rate * math.exp(generator.gauss(0, log_odds_deviation))
        met_probability = 1 / (1 + unmet_odds)
        for _ in range(SIMULATED_ITEMS_PER_QUERY):
            is_met = generator.random() < met_probability
            is_judge_correct = generator.random() < (accuracy.sensitivity if is_met else accuracy.specificity)
            judge_met = is_met if is_judge_correct else not is_met
            population.append(AuditLabel(query_index, judge_met, is_met))
    return population
