"""Takes secrets out of records before they are stored."""

import dataclasses
import json
import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar

MASK = "[masked]"
# A shorter value, such as the "none" that a local server accepts, also occurs in honest text.
SHORTEST_SECRET = 12

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD)$", re.I)
_ANTHROPIC_KEY = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))sk-ant-[\w-]{8,}")
# Masked ids could merge two cases into one.
_NEVER_MASKED = ("case_id",)

T = TypeVar("T")


def secret_variables() -> dict[str, str]:
    """The environment variables whose names say that they hold a credential."""
    return {name: value for name, value in os.environ.items() if _SECRET_NAME.search(name)}


class Mask:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        plain = {s for s in (*secrets, *secret_variables().values()) if len(s) >= SHORTEST_SECRET}
        in_json = {json.dumps(secret)[1:-1] for secret in plain}
        self._secrets = sorted(plain | in_json, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, MASK)
        return _ANTHROPIC_KEY.sub(MASK, text) if "sk-ant-" in text else text

    def data(self, data: bytes) -> bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def record(self, record: T) -> T:
        """A masked copy. The original stays whole, for the checks."""
        masked: T = self._value(record)
        return masked

    def _value(self, value: Any) -> Any:
        if type(value) is str:
            return self.text(value)
        if type(value) is list:
            return [self._value(item) for item in value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return type(value)(
                **{
                    name: item if name in _NEVER_MASKED else self._value(item)
                    for name, item in vars(value).items()
                }
            )
        return value
