"""The sentences of alerts and notes."""

from nightcheck.schemas.text import counted, quoted
from nightcheck.warehouse.drift.metrics import LEVELS, PASS_RATE, PASS_RATE_ALPHA, Comparison
from nightcheck.warehouse.drift.statistics import LEAST_RUNS, Night


def alert_message(comparison: Comparison) -> str:
    metric = comparison.metric
    before, after = metric.show(comparison.baseline), metric.show(comparison.observed)
    evidence = f"({_p(comparison.p_value)}) against {counted(comparison.runs, 'earlier run')}"
    if metric is PASS_RATE and comparison.p_value >= PASS_RATE_ALPHA:
        return f"The pass rate has not recovered: it is {after}, down from {before} {evidence}."
    case = "" if comparison.case_id is None else f" {quoted(comparison.case_id)}"
    verb = "rose" if metric.worse_when_higher else "fell"
    return f"The {metric.label}{case} {verb} from {before} to {after} {evidence}."


def note(night: Night) -> str:
    """What the night was compared with, and what could not be compared."""
    if (missing := LEAST_RUNS - night.baseline_runs) > 0:
        return (
            f"No baseline yet: it takes {LEAST_RUNS} earlier whole runs of this suite and "
            f"variant, so {missing} more {'is' if missing == 1 else 'are'} needed."
        )
    if not night.judged:
        return "No trial was judged, so the pass rate could not be compared."
    if not night.compared_cases:
        return (
            f"The pass rate could not be compared: fewer than {LEAST_RUNS} runs of the baseline "
            "judged any of these cases as they are now."
        )
    sentence = f"Compared with {counted(night.baseline_runs, 'earlier run')}"
    if night.compared_cases < night.cases:
        sentence += f", on {night.compared_cases:,} of {counted(night.cases, 'case')}"
    if not night.whole:
        return f"{sentence}, by pass rates alone, since this is not a whole, complete run."
    compared = {comparison.metric for comparison in night.comparisons}
    if left_out := [metric.label for metric in LEVELS.values() if metric not in compared]:
        return f"{sentence}. Too few comparable figures for: {', '.join(left_out)}."
    return f"{sentence}."


def _p(p_value: float) -> str:
    if p_value < 1e-15:
        return "p < 1e-15"
    if p_value < 0.001:
        return f"p = {p_value:.0e}".replace("e-0", "e-")
    return f"p = {p_value:.2g}"
