"""Settles what the output of a trial is."""

from nightcheck.schemas.records import Outcome, Problem, Verdict
from nightcheck.tasks.files.tree import OutsideError, Tree

# At four bytes each, this is still less than what is kept of a program's stdout.
LONGEST_OUTPUT = 7_500_000
_KEPT = 100_000


def read_output_file(outcome: Outcome, files: Tree, name: str) -> None:
    try:
        text = files.text(name)
    except OutsideError:
        text = None
    if text is not None:
        outcome.output = text
    elif outcome.problem is None:
        outcome.problem = Problem(Verdict.FAIL, "no_output", f"{name} was not written.")


def refuse_huge_output(outcome: Outcome) -> None:
    """Only its start is kept, and no verdict may rest on a part."""
    if outcome.output and len(outcome.output) > LONGEST_OUTPUT:
        outcome.output = outcome.output[:_KEPT]
        reason = f"The output has more than {LONGEST_OUTPUT:,} characters, too many to check."
        outcome.problem = outcome.problem or Problem(Verdict.ERROR, "output_too_large", reason)
