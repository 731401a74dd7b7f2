"""The kinds of tool that can be put under test."""

from collections.abc import Sequence

from nightcheck.schemas.suite import Case, Target
from nightcheck.tasks.targets.base import Runner
from nightcheck.tasks.targets.model import ModelRunner


def build_runner(target: Target, cases: Sequence[Case]) -> Runner:
    return ModelRunner(target, cases)
