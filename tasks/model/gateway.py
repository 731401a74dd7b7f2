"""Every call to the model passes through here, whoever makes it."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from nightcheck.schemas.errors import ExitCode, NightcheckError
from nightcheck.schemas.records import Call, Role, TrialKey, now
from nightcheck.tasks.clock import Clock
from nightcheck.tasks.halt import Halt
from nightcheck.tasks.model.asking import Asker
from nightcheck.tasks.model.endpoint import Endpoint
from nightcheck.tasks.model.limiter import Limiter
from nightcheck.tasks.model.prices import Prices
from nightcheck.tasks.model.reply import Reply
from nightcheck.tasks.model.request import Request
from nightcheck.tasks.model.retries import CROWDED, RetryPolicy

if TYPE_CHECKING:
    from nightcheck.tasks.model.transport import Transport

SIMULATED_HEADER = "x-nightcheck-simulated"


@dataclass(frozen=True)
class Caller:
    """On whose behalf a call is made."""

    role: Role
    trial: TrialKey | None = None
    # The most seconds that one attempt may take.
    patience: float = 600
    clock: Clock = field(default_factory=Clock)
    # Whether nobody waits for the reply any more.
    gone: Callable[[], bool] = bool


class Gateway:
    def __init__(
        self,
        endpoint: Endpoint,
        prices: Prices,
        record: Callable[[Call], None],
        halt: Halt,
        concurrency: int,
    ) -> None:
        self.asker = Asker()
        self._endpoint = endpoint
        self._prices = prices
        self._record = record
        self._halt = halt
        self._limiter = Limiter(concurrency, halt)
        self._retries = RetryPolicy(endpoint, halt)
        self._attempts: Counter[TrialKey | None] = Counter()

    async def send(self, request: Request, caller: Caller) -> Reply:
        """The first sound reply, or the last failure. Raises HaltedError if the run is ending."""
        # Loading the SDK must not count as the trial's time either.
        with caller.clock.paused():
            first_sent = time.monotonic()
            for attempt in itertools.count(1):
                reply = await self._attempt(request, caller)
                if reply.error is None:
                    self._retries.succeeded()
                    break
                delay = self._retries.delay(reply, request.model, attempt, first_sent)
                if delay is None:
                    break
                await self._halt.sleep(delay)
                if caller.gone():
                    break
        return reply

    async def send_free(self, request: Request) -> Reply:
        """One attempt at a route that makes no message and costs nothing, such as a count."""
        reply = await self._transport.post(request.path, request.body, request.headers, 60)
        return replace(reply, error=None) if reply.status == 200 else reply

    async def close(self) -> None:
        if "_transport" in vars(self):
            await self._transport.close()

    @cached_property
    def _transport(self) -> "Transport":
        from nightcheck.tasks.model.transport import Transport

        try:
            self._endpoint.require()
        except NightcheckError as error:
            raise self._halt.call(str(error), ExitCode.BAD_INPUT) from None
        return Transport(self._endpoint)

    async def _attempt(self, request: Request, caller: Caller) -> Reply:
        transport = self._transport
        async with self._limiter.slot():
            call = self._open_call(request, caller)
            sent = time.monotonic()
            try:
                reply = await transport.post(
                    request.path, request.body, request.headers, caller.patience
                )
            except asyncio.CancelledError:
                self._close_call(call, Reply(error="Abandoned before a response came"), sent)
                raise
            self._close_call(call, reply, sent)
            if reply.error is None:
                self._limiter.succeeded()
                caller.clock.charge(call.seconds if caller.role is Role.TARGET else 0)
            elif reply.status in CROWDED:
                self._limiter.pushed_back(sent, reply.retry_after or 0)
            return reply

    def _open_call(self, request: Request, caller: Caller) -> Call:
        self._attempts[caller.trial] += 1
        case_id, repeat = caller.trial or (None, None)
        return Call(
            case_id=case_id,
            repeat=repeat,
            seq=self._attempts[caller.trial],
            role=caller.role,
            model=request.model,
            started_at=now(),
            prefix_hash=request.prefix_hash,
            request=request.body.decode(errors="backslashreplace"),
        )

    def _close_call(self, call: Call, reply: Reply, sent: float) -> None:
        usage = reply.usage
        call.seconds = time.monotonic() - sent
        call.http_status = reply.status
        call.error = reply.error
        call.stop_reason = reply.stop_reason
        call.input_tokens = usage.input
        call.output_tokens = usage.output
        call.cache_read_tokens = usage.cache_read
        call.cache_write_tokens = usage.cache_write
        # A message that states no usage was not free: its cost is unknown.
        if reply.error or "usage" in reply.message:
            call.cost_usd = self._prices.cost(call.model or "", usage)
        call.simulated = SIMULATED_HEADER in reply.headers
        call.request_id = reply.headers.get("request-id")
        if reply.status is not None:
            call.response = reply.body.decode(errors="backslashreplace")
        self._record(call)
