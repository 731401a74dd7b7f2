import shutil

import pytest

from nightcheck.warehouse.home import Home
from support.history import store_night

# Forty cases: thirty that always pass, and ten that pass 7 times in 10.
USUAL = {f"steady-{n}": (10, 0, 0) for n in range(30)} | {
    f"shaky-{n}": (7, 3, 0) for n in range(10)
}


@pytest.fixture
def usual():
    return dict(USUAL)


@pytest.fixture(scope="session")
def stored_week(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("week"))
    for night in range(7):
        store_night(home, USUAL, night=night)
    return home.path


@pytest.fixture
def week(stored_week, tmp_path):
    """A home with nights 0 to 6, all alike: the least baseline, with no variance at all."""
    return Home(shutil.copytree(stored_week, tmp_path / "week"))
