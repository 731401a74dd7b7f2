"""The YAML at the top of a SKILL.md."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
# Claude Code takes an unquoted value with a colon or brackets in it, which YAML does not.
_LOOSE_VALUE = re.compile(r"^([\w-]+): +(?![\"'|>])(.*: .*|\[.*\] .*)$", re.MULTILINE)


def split(text: str) -> tuple[dict[str, Any] | None, str]:
    """The fields, if any, and the body. Raises ValueError if the fields cannot be read."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not (found := _FRONT_MATTER.match(text)):
        return None, text
    try:
        fields = _load(found[1])
    except YAMLError as error:
        problem = getattr(error, "problem", None) or error
        raise ValueError(f"its front matter is not YAML ({problem})") from None
    if not isinstance(fields, dict):
        raise ValueError("its front matter must be lines of `key: value`")
    return fields, text[found.end() :]


def join(fields: dict[str, Any], body: str) -> str:
    yaml, written = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style = False
    yaml.width = 10**6
    yaml.dump(fields, written)
    return f"---\n{written.getvalue()}---\n{body}"


def _load(text: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text) or {}
    except YAMLError:
        return YAML(typ="safe", pure=True).load(_LOOSE_VALUE.sub(r"\1: |-\n  \2", text))
