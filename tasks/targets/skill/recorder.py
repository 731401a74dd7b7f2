"""Follows Claude Code's messages, and notes in the trial what they show."""

from claude_agent_sdk import (
    AssistantMessage,
    Message,
    SystemMessage,
    TextBlock,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)

from nightcheck.tasks.stage import Stage
from nightcheck.tasks.targets.skill.bundle import Bundle
from nightcheck.tasks.targets.skill.tool_events import (
    ASK_USER,
    SUITE_PREFIX,
    Happening,
    ToolCall,
    ToolResult,
    bounded,
)


class Recorder:
    def __init__(self, stage: Stage, bundle: Bundle | None) -> None:
        self._stage = stage
        self._bundle = bundle
        self._open: dict[str, ToolCall] = {}
        # Calls whose events are all noted, or are for someone else to note.
        self._settled: set[object] = set()
        # Calls that we expect to hand over. They are noted here only if they never get that far.
        self._held: set[str | None] = set()
        self._ours = {SUITE_PREFIX + name for name in stage.tools}
        if stage.target.user:
            self._ours.add(ASK_USER)
        # The number of the event that stands for each call.
        self._call_seqs: dict[str | None, int] = {}
        self._command = ""
        stage.outcome.skill_loaded = False if bundle else None

    def call(self, tool: str, input: dict[str, object]) -> ToolCall:
        return ToolCall(tool.removeprefix(SUITE_PREFIX), input, str(self._stage.workdir.path))

    def note(self, *happenings: Happening) -> None:
        for happening in happenings:
            self._stage.note(*happening)

    def hand_over(self, call_id: object) -> None:
        """The call has reached a stand-in or the simulated user, who note their own events."""
        self._settled.add(call_id)

    def deny(self, call_id: str | None, call: ToolCall, *before: Happening, why: str) -> None:
        self._settle(call_id, call, *before, call.denied(why))

    def prompted(self, prompt: str) -> None:
        self._command = prompt.split()[0][1:] if prompt.startswith("/") else ""

    def follow(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            self._follow_agent(message)
        elif isinstance(message, SystemMessage):
            self._follow_app(message)
        elif isinstance(message, UserMessage):
            for block in message.content:
                if isinstance(block, ToolResultBlock):
                    result = ToolResult(
                        block.content, bool(block.is_error), message.tool_use_result
                    )
                    self._finish(block.tool_use_id, result)

    def close(self) -> None:
        """Calls of one message run in turn, so only the oldest is known to have started."""
        # A subagent's commands run while the call that started it is open.
        is_next = True
        for call_id, call in self._open.items():
            self._settle(call_id, call, *call.cut_short(had_begun=is_next))
            is_next = is_next and call.tool in ("Agent", "Task", "Skill")

    def _settle(self, call_id: str | None, call: ToolCall, *ending: Happening) -> None:
        if call_id not in self._settled:
            self._note_call(call_id, *(call.started() if call_id in self._held else ()), *ending)
        self._settled.add(call_id)

    def _note_call(self, call_id: str | None, *happenings: Happening) -> None:
        for happening in happenings:
            event = self._stage.note(*happening)
            if event.tool:
                self._call_seqs[call_id] = event.seq
            if event.kind == "tool_error":
                event.call_seq = self._call_seqs.get(call_id)

    def _follow_agent(self, message: AssistantMessage) -> None:
        speaks_to_the_user = not (message.parent_tool_use_id or message.error)
        for block in message.content:
            if isinstance(block, ToolUseBlock):
                self._open[block.id] = self.call(block.name, block.input)
                if block.name in self._ours:
                    self._held.add(block.id)
                else:
                    self._note_call(block.id, *self._open[block.id].started())
            elif isinstance(block, TextBlock) and speaks_to_the_user:
                self.note(Happening("agent", "message", detail=bounded(block.text)))
                self._stage.outcome.output = block.text

    def _follow_app(self, message: SystemMessage) -> None:
        data = message.data
        if message.subtype == "permission_denied" and data.get("tool_use_id") in self._open:
            call_id = data["tool_use_id"]
            self.deny(call_id, self._open[call_id], why=data.get("message", ""))
        elif message.subtype == "init":
            # A command that Claude Code does not know goes to the model as plain text.
            for known in data.get("slash_commands", ()):
                if self._command in (known, known.partition(":")[2] or known):
                    self._loaded(known)

    def _finish(self, call_id: str, result: ToolResult) -> None:
        if (call := self._open.pop(call_id, None)) is None:
            return
        self._settle(call_id, call, call.finished(result))
        if call.tool == "Skill" and not result.is_error:
            self._loaded(str(call.input.get("skill")))

    def _loaded(self, name: str) -> None:
        if self._bundle and self._bundle.answers_to(name):
            self._stage.outcome.skill_loaded = True
