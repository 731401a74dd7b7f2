"""Walks a history from its first night, since each baseline rests on the verdicts before it.

Stored alerts are never read, so no verdict depends on which runs someone happened to judge.
"""

from dataclasses import replace

from nightcheck.warehouse.drift.metrics import PASS_RATE, STANDING_ALPHA
from nightcheck.warehouse.drift.statistics import BASELINE_RUNS, Night, compare, load_nights
from nightcheck.warehouse.query import Connection

LOOKAHEAD = 64


def replay(connection: Connection, run_id: str) -> list[Night]:
    """The run and all before it, each compared with the baseline that it had.

    A query for each night would be slow. So many nights are compared at once, on the guess that
    they go on as before, and those after the first wrong guess are compared again.
    """
    nights = load_nights(connection, run_id)
    settled: list[Night] = []
    sound: list[int] = []
    standing = False
    alerts_in_a_row = 0
    while ahead := nights[len(settled) : len(settled) + LOOKAHEAD]:
        expect_alerts = alerts_in_a_row > 1
        guessed = [] if expect_alerts else [night.number for night in ahead if night.eligible]
        for night in compare(connection, ahead, sound[-BASELINE_RUNS:] + guessed):
            standing = _carry_standing_alert(night, standing)
            settled.append(night)
            if not night.eligible:
                continue
            alerted = any(comparison.worse for comparison in night.comparisons)
            alerts_in_a_row = alerts_in_a_row + 1 if alerted else 0
            if not alerted:
                sound.append(night.number)
            if alerted != expect_alerts:
                break
    return settled


def _carry_standing_alert(night: Night, standing: bool) -> bool:
    """Holds the night to a standing pass-rate alert, and says whether one stands after it."""
    for place, comparison in enumerate(night.comparisons):
        if comparison.metric is PASS_RATE:
            if standing:
                night.comparisons[place] = replace(comparison, alpha=STANDING_ALPHA)
            if night.whole:
                return night.comparisons[place].worse
    return standing
