"""What every kind of target offers, and what it is given for one trial."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from nightcheck.schemas.records import Event, Outcome, Problem, Role, TrialKey, Verdict, now
from nightcheck.schemas.suite import Case
from nightcheck.tasks.clock import Clock
from nightcheck.tasks.model.gateway import Caller, Gateway
from nightcheck.tasks.model.reply import Reply
from nightcheck.tasks.model.request import Request


class EndedError(Exception):
    """Ends a trial before its target is done."""

    def __init__(self, verdict: Verdict, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.problem = Problem(verdict, cause, reason)


@dataclass
class Stage:
    """One trial while it runs. Nothing in it is shared with another trial."""

    case: Case
    outcome: Outcome
    gateway: Gateway
    timeout: float
    clock: Clock = field(default_factory=Clock)

    @property
    def key(self) -> TrialKey:
        return self.outcome.key

    async def call_model(self, request: Request) -> Reply:
        """A sound reply. The provider's failure ends the trial as an error."""
        caller = Caller(Role.TARGET, self.key, self.timeout, self.clock)
        reply = await self.gateway.send(request, caller)
        if reply.error:
            raise EndedError(Verdict.ERROR, "provider_error", f"The call failed. {reply.error}")
        return reply

    def note(
        self,
        actor: str,
        kind: str,
        name: str | None = None,
        code: str | None = None,
        detail: str | None = None,
    ) -> None:
        events = self.outcome.events
        events.append(
            Event(
                seq=len(events) + 1,
                actor=actor,
                kind=kind,
                name=name,
                code=code,
                detail=detail,
                happened_at=now(),
            )
        )


class Runner(ABC):
    """Runs one kind of target."""

    prompt_hash: str | None = None
    # Trials in flight, unless the user says otherwise.
    concurrency = 16
    # Whether all trials start alike, at a length worth caching.
    shares_prefix = False

    def warming_request(self) -> Request | None:
        """A request that writes the shared prefix to the cache and asks for no output."""
        return None

    @abstractmethod
    async def run(self, stage: Stage) -> None:
        """Fills in `stage.outcome`."""
