"""Ends a run early, once, and remembers why."""

import asyncio
from contextlib import suppress

from nightcheck.schemas.errors import ExitCode


class HaltedError(Exception):
    """The run is ending. A trial that meets this is left unfinished, and gets no verdict."""


class Halt:
    def __init__(self) -> None:
        self.reason: str | None = None
        self.exit_code = ExitCode.OK
        self._called = asyncio.Event()

    def call(self, reason: str, exit_code: ExitCode) -> HaltedError:
        if self.reason is None:
            self.reason, self.exit_code = reason, exit_code
            self._called.set()
        return HaltedError(self.reason)

    def check(self) -> None:
        if self.reason is not None:
            raise HaltedError(self.reason)

    async def wait(self) -> None:
        await self._called.wait()

    async def sleep(self, seconds: float) -> None:
        """Sleeps, unless the run ends first."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), seconds)
        self.check()
