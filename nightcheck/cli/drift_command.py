"""tell whether a run is worse than the runs before it"""

from argparse import ArgumentParser, Namespace
from collections import Counter

import nightcheck
from nightcheck._api.arguments import Answer
from nightcheck.cli.common import add_home, add_json, add_run_id, conclude
from nightcheck.schemas.formats import one_line
from nightcheck.schemas.text import counted


def declare(parser: ArgumentParser) -> None:
    add_run_id(parser)
    parser.add_argument("--suite", metavar="NAME", help="the latest run of each of its variants")
    parser.add_argument(
        "--backtest", action="store_true", help="judge every run against its own past"
    )
    parser.add_argument("--accept", action="store_true", help="make the run the new normal")
    add_home(parser)
    add_json(parser)


def main(arguments: Namespace) -> int:
    answer = nightcheck.drift(
        arguments.run,
        suite=arguments.suite,
        backtest=arguments.backtest,
        accept=arguments.accept,
        home=arguments.home,
    )
    return conclude(arguments, answer, _tell_backtest if arguments.backtest else _tell)


def _tell_backtest(answer: Answer) -> None:
    runs = answer["runs"]
    _tell({"runs": [run for run in runs if run["status"] in ("alert", "undecided")]})
    statuses = Counter(run["status"].replace("_", " ") for run in runs)
    tally = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
    print(f"{counted(len(runs), 'run')} judged: {tally}.")


def _tell(answer: Answer) -> None:
    for run in answer["runs"]:
        kind = f"{run['variant']}, simulated" if run["simulated"] else run["variant"]
        print(f"{run['suite']} ({kind}), run {run['run_id']}: {run['status'].replace('_', ' ')}")
        for alert in run["alerts"]:
            print(f"  ! {one_line(alert['message'], 2000)}")
        print(f"  {run['note']}")
