"""The kinds of tool that can be put under test."""

from collections.abc import Sequence

from nightcheck.schemas.errors import NightcheckError
from nightcheck.schemas.suite import Case, ModelTarget, Suite, Target
from nightcheck.tasks.targets.base import Runner
from nightcheck.tasks.targets.model import ModelRunner


def build_runner(suite: Suite, target: Target, cases: Sequence[Case]) -> Runner:
    """A ValueError from a runner says what is wrong with the target."""
    try:
        if isinstance(target, ModelTarget):
            return ModelRunner(target, cases)
        from nightcheck.tasks.targets.skill import SkillRunner

        return SkillRunner(suite, target, cases)
    except ValueError as error:
        raise NightcheckError(str(error), suite.target_place) from None
