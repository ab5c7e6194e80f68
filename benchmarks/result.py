"""The result of one measurement, and its comparison with a target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """The `value` of what `measure` describes. If it has a `target`, `met` says whether the value reaches it."""

    measure: str
    value: float
    target: float | None = None
    met: bool | None = None

    def __str__(self) -> str:
        text = f"{self.measure}: {format_number(self.value)}"
        if self.target is None:
            return text
        outcome = "met" if self.met else "missed"
        return f"{text} (target {format_number(self.target)}: {outcome})"


def format_number(value: float) -> str:
    """Format `value` with three significant digits, or from 100 upwards as an integer with thousands separators."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def check_minimum(measure: str, value: float, target: float | None) -> Result:
    """Build a result that is met if `value` is at least `target`."""
    return Result(measure, value, target, None if target is None else value >= target)


def check_maximum(measure: str, value: float, target: float | None) -> Result:
    """Build a result that is met if `value` is at most `target`."""
    return Result(measure, value, target, None if target is None else value <= target)


def compare_with_peer(name: str, apter_cost: float, peer_cost: float, target: float | None, unit: str = "ms") -> Result:
    """Build a result for the ratio of `peer_cost` to `apter_cost`, which should be at least `target`."""
    measure = f"{name}: {apter_cost:,.1f} {unit} against {peer_cost:,.1f}, times as good"
    return check_minimum(measure, peer_cost / apter_cost, target)


def compare_latencies(small_project_ms: Mapping[str, float], large_project_ms: Mapping[str, float]) -> Iterator[Result]:
    """Yield, for each request name, the ratio of its latency in the large project to that in the small one."""
    for name, small_ms in small_project_ms.items():
        large_ms = large_project_ms[name]
        yield Result(f"{name}: {large_ms:.0f} ms large over {small_ms:.0f} ms small", large_ms / small_ms)
