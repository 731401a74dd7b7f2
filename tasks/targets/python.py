"""The python target: the user's own function, in a thread of its own."""

import hashlib
import inspect
import traceback
from contextlib import suppress
from pathlib import Path

from nightcheck.schemas.suite import PythonTarget
from nightcheck.schemas.text import as_text, digest
from nightcheck.tasks.stage import Stage
from nightcheck.tasks.targets.base import Runner
from nightcheck.tasks.targets.handle import Trial
from nightcheck.tasks.tools.stand_in import as_plain_data
from nightcheck.tasks.user_code import UserCode, call_in_thread, describe_exception, ended


class PythonRunner(Runner):
    runs_a_program = True
    needs_key = False

    def __init__(self, target: PythonTarget, code: UserCode) -> None:
        self._function = code.function(target.call)
        try:
            inspect.signature(self._function).bind(None)
        except TypeError:
            raise ValueError(f"{target.call} must take one argument, the trial") from None
        source = b""
        with suppress(TypeError, OSError):
            source = Path(inspect.getfile(self._function)).read_bytes()
        self.prompt_hash = digest([target.call, hashlib.sha256(source).hexdigest()])

    async def run(self, stage: Stage) -> None:
        call = call_in_thread(self._function, Trial(stage))
        await ended(call)
        if error := call.exception():
            stage.refuse_if_over()
            stage.note("app", "crash", detail="".join(traceback.format_exception(error)))
            raise stage.crashed(f"It raised {describe_exception(error)}.")
        try:
            stage.outcome.output = as_text(as_plain_data(call.result()))
        except (TypeError, ValueError, RecursionError) as error:
            raise stage.crashed(f"What it returned cannot be written as JSON: {error}.") from None
