"""What a run started from, beyond its cases, so that someone else could repeat it."""

import json
import platform
from importlib.metadata import version

from nightcheck.schemas.targets import Target

_PACKAGES = {"model": ["anthropic"], "skill": ["claude-agent-sdk"]}


def settings_of(target: Target) -> str:
    # The system prompt is in every call already.
    return target.model_dump_json(exclude={"system"}, exclude_none=True)


def environment_of(target: Target) -> str:
    packages = ["nightcheck", *_PACKAGES.get(target.kind, [])]
    found = {"python": platform.python_version(), "system": platform.platform(terse=True)}
    return json.dumps(found | {name: version(name) for name in packages})
