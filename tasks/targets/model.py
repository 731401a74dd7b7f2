"""The model target: a prompt, sent to the Messages API."""

from collections.abc import Sequence

from nightcheck.schemas.records import Verdict
from nightcheck.schemas.suite import Case, ModelTarget
from nightcheck.schemas.text import as_text, digest
from nightcheck.tasks.model.reply import Reply
from nightcheck.tasks.model.request import Request, estimate_tokens, prefix_hash
from nightcheck.tasks.stage import EndedError, Stage
from nightcheck.tasks.targets.base import Runner
from nightcheck.tasks.targets.prompt import opening_request, without_the_case

# No model caches under 512 tokens, and our estimate of a prefix may be low.
FEWEST_TOKENS_TO_WARM = 350
MOST_TURNS = 20
# The API may refuse these in a request that asks for no output.
_NEED_OUTPUT = {"output_config", "stream", "thinking", "tool_choice"}


class ModelRunner(Runner):
    def __init__(self, target: ModelTarget, cases: Sequence[Case]) -> None:
        self.openings = {case.id: opening_request(target, case) for case in cases}
        self.prompt_hash = digest([target.system, target.prompt, target.max_tokens, target.params])
        prefixes = {prefix_hash(fields) for fields in self.openings.values()}
        self._prefix = without_the_case(next(iter(self.openings.values())))
        self.shares_prefix = (
            len(prefixes) == 1
            and None not in prefixes
            and estimate_tokens(self._prefix) >= FEWEST_TOKENS_TO_WARM
        )

    def warming_request(self) -> Request | None:
        if not self.shares_prefix or self._prefix.keys() & _NEED_OUTPUT:
            return None
        return Request.of(self._prefix)

    async def run(self, stage: Stage) -> None:
        fields = self.openings[stage.case.id]
        for _ in range(MOST_TURNS):
            reply = await stage.call_model(Request.of(fields))
            stage.outcome.stop_reason = reply.stop_reason
            stage.outcome.output = _output(reply)
            for call in reply.blocks("tool_use"):
                stage.note("agent", "tool_call", call["name"], detail=as_text(call["input"]))
            # The provider pauses a long turn of its own tools, and goes on when it is sent back.
            if reply.stop_reason != "pause_turn":
                return
            turn = {"role": "assistant", "content": reply.message["content"]}
            fields = fields | {"messages": [*fields["messages"], turn]}
        raise EndedError(
            Verdict.FAIL, "max_turns", f"It had not finished after {MOST_TURNS} turns."
        )


def _output(reply: Reply) -> str:
    calls = [{"name": call["name"], "input": call["input"]} for call in reply.blocks("tool_use")]
    if reply.text.strip() or not calls:
        return reply.text
    return as_text(calls[0] if len(calls) == 1 else calls)
