"""Arguments and output that several commands share."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from nightcheck._api.arguments import Answer


def add_home(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--home", metavar="DIR", help="where results are kept (NIGHTCHECK_HOME, or ./.nightcheck)"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object on stdout")


def add_run_id(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="?", metavar="RUN", help="a run's id or its start (default: the latest)"
    )


def conclude(
    arguments: Namespace, answer: Answer, tell: Callable[[Answer], None] | None = None
) -> int:
    """Prints the answer as JSON or has it told in words, and returns its exit code."""
    if arguments.json:
        print(json.dumps(answer, indent=2))
    elif tell:
        tell(answer)
    return int(answer.get("exit_code", 0))
