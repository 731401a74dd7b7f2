"""`run` and `nightly`."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import TypedDict, Unpack

from nightcheck._api.arguments import (
    Answer,
    OneOrMore,
    StrPath,
    at_least_one,
    files_of,
    texts_of,
)
from nightcheck._api.audience import Audience
from nightcheck.flows.job import Job, Result
from nightcheck.flows.launch import launch
from nightcheck.flows.server import prefect_server
from nightcheck.schemas.errors import ExitCode, NightcheckError
from nightcheck.tasks.model.endpoint import Endpoint
from nightcheck.tasks.plan import Plan, Selection, plan_suite
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import jsonable


class RunOptions(TypedDict, total=False):
    smoke: bool
    repeats: int | None
    case: OneOrMore | None
    tag: OneOrMore | None
    variant: OneOrMore | None
    model: str | None
    judge_model: str | None
    concurrency: int | None
    direct: bool
    home: StrPath | None


def run(*suites: StrPath | Iterable[StrPath], **options: Unpack[RunOptions]) -> Answer:
    """Runs each suite in each of its variants. The options are those of `nightcheck run`."""
    return Runs(options, Audience()).make(suites)


def nightly(*suites: StrPath | Iterable[StrPath], **options: Unpack[RunOptions]) -> Answer:
    """As `run`, and then checks each run for drift and writes its report."""
    return Runs(options, Audience(), nightly=True).make(suites)


@dataclass(frozen=True)
class Runs:
    """The runs of one command."""

    options: RunOptions
    audience: Audience
    nightly: bool = False

    def make(self, suites: Iterable[StrPath | Iterable[StrPath]]) -> Answer:
        # All is read before anything is paid for.
        selection = self._selection()
        plans = [plan for file in files_of(suites) for plan in plan_suite(file, selection)]
        home = Home.find(self.options.get("home"))
        jobs = [self._job(plan, home) for plan in plans]
        for warning in dict.fromkeys(warning for plan in plans for warning in plan.warnings()):
            self.audience.warn(warning)
        return self.launch_all(jobs)

    def launch_all(self, jobs: list[Job]) -> Answer:
        results = []
        direct = self.options.get("direct") or self.options.get("smoke")
        with nullcontext() if direct else prefect_server(jobs[0].home) as server:
            if server and server.process:
                self.audience.say("Starting an embedded Prefect server. --direct needs none.")
            for position, job in enumerate(jobs, 1):
                results.append(result := launch(job, server))
                if result.halted_because and (rest := jobs[position:]):
                    names = (f"{each.plan.suite.name} ({each.plan.variant})" for each in rest)
                    self.audience.warn(f"Not run, after this stop: {', '.join(names)}.")
                if self._show(result).halted_because:
                    break
        return answer_for(results)

    def _selection(self) -> Selection:
        if unknown := sorted(self.options.keys() - RunOptions.__optional_keys__):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        return Selection(
            smoke=self.options.get("smoke", False),
            repeats=at_least_one("repeats", self.options.get("repeats")),
            cases=texts_of(self.options.get("case")),
            tags=texts_of(self.options.get("tag")),
            variants=texts_of(self.options.get("variant")),
            model=self.options.get("model"),
            judge_model=self.options.get("judge_model"),
        )

    def _job(self, plan: Plan, home: Home) -> Job:
        endpoint = Endpoint.from_environment()
        if plan.runner.needs_key or plan.helper_models:
            endpoint.require()
        concurrency = at_least_one("concurrency", self.options.get("concurrency"))
        return Job(
            plan=plan,
            home=home,
            endpoint=endpoint,
            concurrency=concurrency or plan.runner.concurrency,
            nightly=self.nightly,
            watch=self.audience.watch,
        )

    def _show(self, result: Result) -> Result:
        stats = result.summary.stats
        if result.halt_code is not ExitCode.BAD_INPUT or stats["passed"] or stats["failed"]:
            self.audience.show(result)
        if result.halt_code is ExitCode.BAD_INPUT:
            raise NightcheckError(str(result.halted_because))
        if result.halt_code is ExitCode.INTERRUPTED:
            raise KeyboardInterrupt
        return result


def answer_for(results: list[Result]) -> Answer:
    rows = [dict(result.summary.stats) for result in results]
    for row, result in zip(rows, results, strict=True):
        if result.drift:
            row["drift"] = result.drift.status
            row["alerts"] = [asdict(alert) for alert in result.drift.alerts]
            row["report"] = result.report
    exit_code = ExitCode.first_of(result.exit_code for result in results)
    return {"runs": jsonable(rows), "exit_code": int(exit_code)}
