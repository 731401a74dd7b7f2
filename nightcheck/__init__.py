"""Nightly evals for tools whose output a model writes.

The names in `__all__` are the public API. All else in the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nightcheck._api.calibration import calibrate
    from nightcheck._api.checking import check
    from nightcheck._api.comparing import compare
    from nightcheck._api.demonstration import demo
    from nightcheck._api.drafting import draft
    from nightcheck._api.drifting import drift
    from nightcheck._api.importing import import_results
    from nightcheck._api.mutating import mutate
    from nightcheck._api.nights import nightly
    from nightcheck._api.querying import sql
    from nightcheck._api.recording import record
    from nightcheck._api.regrading import regrade
    from nightcheck._api.reporting import report
    from nightcheck._api.running import run
    from nightcheck._api.serving import serve
    from nightcheck._api.starting import init
    from nightcheck._api.validation import validate
    from nightcheck.schemas.errors import NightcheckError
    from nightcheck.tasks.targets.handle import Trial

__all__ = [
    "NightcheckError",
    "Trial",
    "calibrate",
    "check",
    "compare",
    "demo",
    "draft",
    "drift",
    "import_results",
    "init",
    "mutate",
    "nightly",
    "record",
    "regrade",
    "report",
    "run",
    "serve",
    "sql",
    "validate",
]

# Loaded on first use, so that no command pays for the libraries of another.
_MODULES = {
    "NightcheckError": "schemas.errors",
    "Trial": "tasks.targets.handle",
    "calibrate": "_api.calibration",
    "check": "_api.checking",
    "compare": "_api.comparing",
    "demo": "_api.demonstration",
    "draft": "_api.drafting",
    "drift": "_api.drifting",
    "import_results": "_api.importing",
    "init": "_api.starting",
    "mutate": "_api.mutating",
    "nightly": "_api.nights",
    "record": "_api.recording",
    "regrade": "_api.regrading",
    "report": "_api.reporting",
    "run": "_api.running",
    "serve": "_api.serving",
    "sql": "_api.querying",
    "validate": "_api.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nightcheck' has no attribute {name!r}")
    return getattr(import_module(f"nightcheck.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
