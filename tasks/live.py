"""A run while it is under way: what its steps share."""

import asyncio
import json
from collections import Counter
from collections.abc import Coroutine
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from nightcheck.schemas.errors import ExitCode, NightcheckError
from nightcheck.schemas.records import Call, Outcome, Run, TrialResult, Verdict
from nightcheck.schemas.text import digest
from nightcheck.tasks.checks import identity
from nightcheck.tasks.files.archive import Archive, Snapshot
from nightcheck.tasks.files.tree import Tree
from nightcheck.tasks.halt import Halt
from nightcheck.tasks.masking import Mask
from nightcheck.tasks.materials import environment_of, settings_of
from nightcheck.tasks.model.endpoint import Endpoint
from nightcheck.tasks.model.gateway import Gateway
from nightcheck.tasks.model.prices import Prices
from nightcheck.tasks.plan import Plan
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.journal import Journal
from nightcheck.warehouse.runs import new_run_id

if TYPE_CHECKING:
    from nightcheck.tasks.proxy import Proxy

T = TypeVar("T")


@dataclass
class Tally:
    """How far a run has come."""

    invoked: int = 0
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    # None once a call has had no known price.
    cost_usd: float | None = 0.0
    simulated: bool = False
    tools_called: set[str | None] = field(default_factory=set)

    def add(self, record: Call | Outcome | TrialResult) -> None:
        if isinstance(record, Outcome):
            self.invoked += 1
            self.tools_called.update(event.tool for event in record.events)
        elif isinstance(record, TrialResult):
            self.verdicts[record.verdict] += 1
        else:
            self.simulated |= record.simulated
            if self.cost_usd is not None:
                self.cost_usd = None if record.cost_usd is None else self.cost_usd + record.cost_usd


class LiveRun:
    def __init__(
        self,
        plan: Plan,
        run: Run,
        home: Home,
        journal: Journal,
        endpoint: Endpoint,
        concurrency: int,
    ) -> None:
        self.plan = plan
        self.run = run
        self.journal = journal
        self.tally = Tally()
        self.halt = Halt()
        self.gateway = Gateway(
            endpoint, Prices(plan.suite.prices), self.record, self.halt, concurrency
        )
        self.trial_slots = asyncio.Semaphore(concurrency)
        # Held by the shard whose trials are starting, so that shards take their turns in order.
        self.starting = asyncio.Lock()
        # Whether the shared prefix has yet to be written to the cache.
        self.cold = plan.runner.shares_prefix
        self.mask = Mask([endpoint.key], plan.suite, plan.related)
        self.archive = Archive(home, self.mask)
        # By case id, once the fixtures are frozen.
        self.fixtures: dict[str, Snapshot] = {}
        self._in_flight: set[asyncio.Task[Any]] = set()

    @cached_property
    def proxy(self) -> "Proxy":
        from nightcheck.tasks.proxy import Proxy

        return Proxy()

    def fixture_of(self, case_id: str) -> Tree:
        return self.fixtures[case_id].tree if case_id in self.fixtures else Tree()

    async def close(self) -> None:
        if "proxy" in vars(self):
            await self.proxy.close()
        await self.gateway.close()

    def record(self, record: Call | Outcome | TrialResult) -> None:
        try:
            self.journal.append(self.mask.record(record))
        except NightcheckError as error:
            # Responses that cannot be kept must not be paid for.
            raise self.halt.call(str(error), ExitCode.BAD_INPUT) from None
        self.tally.add(record)

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Starts work that `abandon` may cut short."""
        task = asyncio.create_task(work)
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)
        return task

    def abandon(self) -> None:
        for task in self._in_flight:
            task.cancel()


def new_run(plan: Plan) -> Run:
    cases = plan.cases.values()
    protocol = plan.suite.protocol.model_dump_json() if plan.suite.protocol else None
    return Run(
        run_id=new_run_id(),
        suite=plan.suite.name,
        variant=plan.variant,
        kind=plan.target.kind,
        model=plan.target.model,
        planned_trials=plan.trial_count,
        repeats=plan.repeats,
        whole=plan.selection.whole,
        prompt_hash=plan.runner.prompt_hash,
        skill_hash=plan.runner.skill_hash,
        cases_hash=digest(sorted((case.id, case.content_hash) for case in cases)),
        checks_hash=digest(sorted({identity(spec) for case in cases for spec in case.checks})),
        unreviewed_cases=sum(case.unreviewed for case in cases),
        protocol_hash=protocol and digest(protocol),
        protocol=protocol,
        settings=Mask().text(settings_of(plan.target)),
        environment=environment_of(plan.target),
        suite_file=str(plan.suite.file),
        gate=plan.suite.gate.model_dump_json(),
        selection=json.dumps(asdict(plan.selection)),
    )
