"""Holds a run against its gates."""

from typing import Any

from nightcheck.schemas.errors import ExitCode
from nightcheck.schemas.formats import one_line, percent
from nightcheck.schemas.records import RunStatus
from nightcheck.schemas.suite import Gate
from nightcheck.schemas.text import counted

_NAMED_CASES = 3


def apply_gate(
    gate: Gate, stats: dict[str, Any], cases_below: list[str]
) -> tuple[list[str], ExitCode]:
    """A sentence for each gate that was missed, and the exit code."""
    worse = _pass_rate_misses(gate, stats, cases_below)
    undecided = _doubts(gate, stats)
    if worse:
        return worse + undecided, ExitCode.WORSE
    if undecided or stats["status"] != RunStatus.COMPLETE:
        return undecided, ExitCode.UNDECIDED
    return [], ExitCode.OK


def _pass_rate_misses(gate: Gate, stats: dict[str, Any], cases_below: list[str]) -> list[str]:
    misses = []
    passed, judged = stats["passed"], stats["passed"] + stats["failed"]
    # Divide: 7 / 100 is exactly the float 0.07, while 0.07 * 100 is more than 7.
    if judged and (rate := passed / judged) < gate.pass_rate:
        found = (
            "The only judged trial failed, which misses"
            if judged == 1
            else f"The pass rate of {percent(rate, gate.pass_rate)} is below"
        )
        misses.append(f"{found} the gate of {_limit(gate.pass_rate)}.")
    if cases_below:
        names = ", ".join(one_line(case_id, 40) for case_id in cases_below[:_NAMED_CASES])
        rest = len(cases_below) - _NAMED_CASES
        misses.append(
            f"{counted(len(cases_below), 'case')} fell below the gate of "
            f"{_limit(gate.case_pass_rate)} for each case: "
            f"{names}{f' and {rest:,} more' if rest > 0 else ''}."
        )
    return misses


def _doubts(gate: Gate, stats: dict[str, Any]) -> list[str]:
    doubts = []
    errors, trials = stats["errors"], stats["trials"]
    if errors and errors / trials > gate.error_rate:
        doubts.append(
            f"{errors:,} of {counted(trials, 'trial')} ended in an error, "
            f"and the gate allows {_limit(gate.error_rate) if gate.error_rate else 'none'}."
        )
    if errors == trials:
        doubts.append("No trial was judged.")
    return doubts


def _limit(rate: float) -> str:
    return f"{rate * 100:.10g}%"
