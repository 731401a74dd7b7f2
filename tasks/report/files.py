"""What the report can show of a file that a trial wrote."""

from nightcheck.warehouse.blobs import blob_path
from nightcheck.warehouse.home import Home

LARGEST_INLINE = 20_000


def inline_text(home: Home, sha256: str | None, size: int) -> str | None:
    """None for a file that is deleted, large, binary or no longer in the home."""
    if sha256 is None or size > LARGEST_INLINE:
        return None
    try:
        text = blob_path(home, sha256).read_bytes().decode()
    except (OSError, UnicodeDecodeError):
        return None
    return None if "\0" in text else text
