"""tell whether a run is worse than the runs before it"""

from argparse import ArgumentParser, Namespace

import nightcheck
from nightcheck._api.arguments import Answer
from nightcheck.cli.common import add_home, add_json, add_run_id, conclude


def declare(parser: ArgumentParser) -> None:
    add_run_id(parser)
    parser.add_argument("--suite", metavar="NAME", help="the latest run of this suite")
    add_home(parser)
    add_json(parser)


def main(arguments: Namespace) -> int:
    answer = nightcheck.drift(arguments.run, suite=arguments.suite, home=arguments.home)
    return conclude(arguments, answer, _tell)


def _tell(answer: Answer) -> None:
    from nightcheck.tasks.report.formats import one_line

    for run in answer["runs"]:
        kind = f"{run['variant']}, simulated" if run["simulated"] else run["variant"]
        print(f"{run['suite']} ({kind}), run {run['run_id']}: {run['status'].replace('_', ' ')}")
        for alert in run["alerts"]:
            print(f"  ! {one_line(alert['message'], 2000)}")
        print(f"  {run['note']}")
