"""The output of a target that gives it as a file."""

from nightcheck.schemas.records import Outcome, Problem, Verdict
from nightcheck.tasks.files.tree import OutsideError, Tree


def read_output_file(outcome: Outcome, files: Tree, name: str) -> None:
    try:
        text = files.text(name)
    except OutsideError:
        text = None
    if text is not None:
        outcome.output = text
    elif outcome.problem is None:
        outcome.problem = Problem(Verdict.FAIL, "no_output", f"{name} was not written.")
