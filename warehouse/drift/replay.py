"""Walks a history from its first night, since each baseline rests on the verdicts before it.

Stored alerts are never read, so no verdict depends on which runs someone happened to judge.
"""

from dataclasses import replace
from itertools import takewhile

from nightcheck.warehouse.drift.metrics import CASE_PASS_RATE, STANDING_ALPHA, Comparison, Noise
from nightcheck.warehouse.drift.slides import add_slides
from nightcheck.warehouse.drift.statistics import BASELINE_RUNS, Night, compare, load_nights
from nightcheck.warehouse.query import Connection

LOOKAHEAD = 64
# How many of the nights before an accepted one may join it, and from how many deviations away.
INHERITED_RUNS = 13
SAME_LEVEL = 3.5


def replay(connection: Connection, run_id: str) -> list[Night]:
    """The run and all before it, each compared with the baseline that it had."""
    nights = load_nights(connection, run_id)
    settled: list[Night] = []
    sound: list[int] = []
    known: Noise | None = None
    ends = sorted({night.number for night in nights if night.accepted or night is nights[-1]})
    for end in ends:
        start = len(settled)
        settled += _walk(connection, nights[start:end], sound, known)
        add_slides(connection, settled[max(start - 1, 0) :])
        sound, known = _new_normal(settled), settled[-1].noise
    return settled


def _walk(
    connection: Connection, nights: list[Night], inherited: list[int], known: Noise | None
) -> list[Night]:
    """The nights from one acceptance to the next.

    A query for each night would be slow. So many nights are compared at once, on the guess that
    they go on as before, and those after the first wrong guess are compared again.
    """
    settled: list[Night] = []
    sound = list(inherited)
    standing = False
    alerts_in_a_row = 0
    while ahead := nights[len(settled) : len(settled) + LOOKAHEAD]:
        expect_alerts = alerts_in_a_row > 1
        guessed = [] if expect_alerts else [night.number for night in ahead if night.eligible]
        for night in compare(connection, ahead, sound[-BASELINE_RUNS:] + guessed, known):
            standing = _carry_standing_alert(night, standing)
            settled.append(night)
            if not night.eligible:
                continue
            alerted = bool(night.worse)
            alerts_in_a_row = alerts_in_a_row + 1 if alerted else 0
            if not alerted:
                sound.append(night.number)
            if alerted != expect_alerts:
                break
    return settled


def _carry_standing_alert(night: Night, standing: bool) -> bool:
    """Holds the night to a standing pass-rate alert, and says whether one stands after it."""
    if not (comparison := night.pass_rate):
        return standing
    if standing:
        place = night.comparisons.index(comparison)
        night.comparisons[place] = comparison = replace(comparison, alpha=STANDING_ALPHA)
    return comparison.worse if night.whole else standing


def _new_normal(nights: list[Night]) -> list[int]:
    """The last night, and the unbroken row before it that was already at its level."""
    *earlier, accepted = nights
    latest = [night for night in earlier if night.eligible][-INHERITED_RUNS:]
    alike = takewhile(lambda night: _same_level(night, accepted), reversed(latest))
    return sorted(night.number for night in [*alike, accepted] if night.eligible)


def _same_level(night: Night, accepted: Night) -> bool:
    if not night.pass_rate or not accepted.pass_rate or night.worse != accepted.worse:
        return False
    ours, theirs = _by_subject(accepted), _by_subject(night)
    for subject, comparison in (theirs | ours).items():
        if subject not in ours or subject not in theirs:
            if comparison.worse:
                return False
        elif comparison.metric is not CASE_PASS_RATE:
            distance = abs(theirs[subject].observed - comparison.observed)
            if distance > max(SAME_LEVEL * comparison.deviation, comparison.floor / 2):
                return False
    return True


def _by_subject(night: Night) -> dict[tuple[str, str | None], Comparison]:
    return {(each.metric.label, each.case_id): each for each in night.comparisons}
