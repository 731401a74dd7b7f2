"""The tools that a model target is offered, and their results."""

from typing import Any

from nightcheck.schemas.suite import ModelTarget
from nightcheck.schemas.text import as_text
from nightcheck.tasks.stage import Stage
from nightcheck.tasks.user import ask_user, read_question

ASK_USER = {
    "name": "ask_user",
    "description": "Ask the user one question, and get the answer.",
    "input_schema": {
        "type": "object",
        "properties": {
            "question": {"type": "string"},
            "options": {
                "type": "array",
                "items": {"type": "string"},
                "description": "The answers to choose from. Leave it out for an open question.",
            },
            "several": {"type": "boolean", "description": "Whether several may be chosen."},
        },
        "required": ["question"],
    },
}


def offered_tools(target: ModelTarget) -> list[dict[str, Any]]:
    return [ASK_USER] if target.user and not target.user.until else []


async def tool_result(stage: Stage, call: dict[str, Any]) -> dict[str, Any]:
    """A call that makes no sense is answered with an error, which the model can learn from."""
    block = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        if call["name"] != ASK_USER["name"]:
            stage.note("agent", "tool_call", call["name"], detail=as_text(call["input"]))
            raise ValueError(f'There is no tool "{call["name"]}".')
        question, options, several = read_question(call["input"])
    except ValueError as error:
        stage.note("tool", "tool_error", call["name"], "bad_call", str(error))
        return block | {"content": str(error), "is_error": True}
    return block | {"content": await ask_user(stage, question, options, several=several)}
