"""Where the model is, and the key to it."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from nightcheck.schemas.errors import NightcheckError


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Endpoint":
        key = os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN") or ""
        url = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        return cls(url.strip(), key.strip())

    def require(self) -> None:
        """Refuses an endpoint that cannot work, before anything is started."""
        if not self.key:
            raise NightcheckError(
                "There is no API key. Set ANTHROPIC_API_KEY, or try `nightcheck demo` or "
                "`nightcheck simulate`, which need none."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise NightcheckError(
                "ANTHROPIC_API_KEY holds characters that no key has. Set it anew."
            )
        try:
            parts = urlsplit(self.url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise NightcheckError("ANTHROPIC_BASE_URL should look like http://127.0.0.1:8080.")

    @property
    def host(self) -> str:
        """The address without any password in it, for messages."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_loopback(self) -> bool:
        return urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")
