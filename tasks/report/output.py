"""Writes a rendering to the file that an option names."""

from pathlib import Path

from nightcheck.schemas.errors import NightcheckError, Place


def write_text(path: Path, text: str, option: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="backslashreplace"))
    except OSError as error:
        raise NightcheckError(
            f"cannot write the report here ({error.strerror}). Name another file with {option}.",
            Place(path),
        ) from error
