"""Files of fixtures and trials, each stored once under the hash of its bytes."""

import hashlib
import uuid
from pathlib import Path

from nightcheck.warehouse.home import Home


def blob_path(home: Home, sha256: str) -> Path:
    return home.path / "blobs" / sha256[:2] / sha256


def store_blob(home: Home, data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    path = blob_path(home, sha256)
    # A file that a power cut left short is written again.
    if not path.exists() or path.stat().st_size != len(data):
        with home.writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{uuid.uuid4().hex}.draft")
            draft.write_bytes(data)
            draft.chmod(0o444)
            draft.replace(path)
    return sha256
