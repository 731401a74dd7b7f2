"""Scripts the model behind the real Claude Code binary."""

import nightcheck
from nightcheck.fixtures.simulator import Reply, tool_use
from support.suites import MODEL, write_files, write_suite

SKILL = "---\nname: audit\ndescription: Audits a repository.\n---\nFollow the seven steps.\n"
LOAD = tool_use("Skill", {"skill": "audit"})


def bash(command):
    return tool_use("Bash", {"command": command})


def read(path):
    return tool_use("Read", {"file_path": path})


def write(path, content):
    return tool_use("Write", {"file_path": path, "content": content})


def delegate(prompt, *, background=False):
    task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
    return tool_use("Agent", task | {"run_in_background": background})


def plays(*steps, then="Done.", subagents=None):
    """A player that takes one step a turn: a tool call, an answer, or a function of the request.

    `subagents` holds a player for each prompt that is delegated.
    """

    def play(request):
        for prompt, player in (subagents or {}).items():
            if prompt in request.prompt:
                return player(request)
        step = steps[request.turn] if request.turn < len(steps) else then
        step = step(request) if callable(step) else step
        return Reply(step) if isinstance(step, dict) else step

    return play


def write_skill_suite(*, skill=None, fixture=None, target=None, **keys):
    """A suite with one case, which passes if the skill is loaded and then says "Done."."""
    write_files("skill", skill or {"SKILL.md": SKILL})
    write_files("repo", fixture or {"app.py": "x = 1\n"})
    case = {"id": "a", "input": "Audit this.", "expected": "Done.", "fixture": "repo"}
    target = {"kind": "skill", "skill": "skill", "model": MODEL} | (target or {})
    return write_suite(target=target, **{"cases": [case]} | keys)


def events():
    """(actor, kind, name, code) of each event so far."""
    query = "select actor, kind, name, code from events order by case_id, repeat, seq"
    return [tuple(row.values()) for row in nightcheck.sql(query)]
