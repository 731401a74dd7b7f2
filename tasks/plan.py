"""Turns a suite and the user's choices into the runs to make. It calls nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nightcheck.schemas.errors import NightcheckError, Place, suggest
from nightcheck.schemas.loading import load_suite
from nightcheck.schemas.records import TrialKey
from nightcheck.schemas.selection import select_cases
from nightcheck.schemas.suite import DEFAULT_VARIANT, Case, CheckSpec, Suite, Target
from nightcheck.tasks.checks import build_check, identity
from nightcheck.tasks.checks.base import Check, Surroundings
from nightcheck.tasks.model.prices import Prices
from nightcheck.tasks.targets import build_runner
from nightcheck.tasks.targets.base import Runner
from nightcheck.tasks.user_code import UserCode


@dataclass(frozen=True)
class Selection:
    """Which trials to run. By default, all that the suite has."""

    smoke: bool = False
    repeats: int | None = None
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    model: str | None = None

    @property
    def whole(self) -> bool:
        return not (self.smoke or self.cases or self.tags)


@dataclass(frozen=True)
class Plan:
    """One run, before it starts."""

    suite: Suite
    selection: Selection
    variant: str
    target: Target
    runner: Runner
    cases: dict[str, Case]
    checks: dict[str, tuple[Check, ...]]
    code: UserCode

    @property
    def repeats(self) -> int:
        return self.selection.repeats or (1 if self.selection.smoke else self.suite.repeats)

    @property
    def trial_count(self) -> int:
        return len(self.cases) * self.repeats

    def trials(self) -> Iterator[TrialKey]:
        """Every case once before any twice, so that a stopped run still covers them all."""
        for repeat in range(1, self.repeats + 1):
            for case_id in self.cases:
                yield TrialKey(case_id, repeat)

    def warnings(self) -> Iterator[str]:
        yield from self.suite.warnings
        if not Prices(self.suite.prices).knows(self.target.model):
            yield (
                f'The price of "{self.target.model}" is not known, so its cost will be null. '
                "Give it under `prices` in the suite."
            )


def plan_suite(file: Path, selection: Selection) -> list[Plan]:
    """One plan for each variant chosen."""
    suite = load_suite(file)
    surroundings = Surroundings(suite.folder, UserCode(suite.folder))
    cases = {case.id: case for case in select_cases(suite, selection.cases, selection.tags)}
    checks = _build_checks(cases, surroundings)
    plans = []
    for variant, target in _targets(suite, selection).items():
        runner = build_runner(target, list(cases.values()))
        plans.append(
            Plan(suite, selection, variant, target, runner, cases, checks, surroundings.code)
        )
    return plans


def _targets(suite: Suite, selection: Selection) -> dict[str, Target]:
    for name in selection.variants:
        if name not in suite.targets:
            message = f'There is no variant "{name}". {suggest(name, suite.targets)}'
            raise NightcheckError(message, Place(suite.file))
    if not (model := selection.model):
        return {name: suite.targets[name] for name in selection.variants or suite.targets}
    return {
        model if name == DEFAULT_VARIANT else f"{name}+{model}": (
            suite.targets[name].model_copy(update={"model": model})
        )
        for name in selection.variants or [DEFAULT_VARIANT]
    }


def _build_checks(
    cases: dict[str, Case], surroundings: Surroundings
) -> dict[str, tuple[Check, ...]]:
    built: dict[str, Check] = {}

    def check_for(case: Case, spec: CheckSpec) -> Check:
        if (key := identity(spec)) not in built:
            built[key] = build_check(spec, surroundings)
        try:
            built[key].accept(case)
        except ValueError as error:
            message = f'{spec.name} cannot check case "{case.id}": {error}.'
            raise NightcheckError(message, case.place) from None
        return built[key]

    return {
        case.id: tuple(check_for(case, spec) for spec in case.checks) for case in cases.values()
    }
