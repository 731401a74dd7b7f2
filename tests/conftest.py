import os

import pytest
from hypothesis import settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
settings.load_profile("seeded")

# No test may reach a real endpoint or spend a real key.
for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "CLAUDE", "PREFECT_", "NIGHTCHECK_")):
        del os.environ[name]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with an empty home in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NIGHTCHECK_HOME", str(tmp_path / ".nightcheck"))
