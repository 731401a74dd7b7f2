"""write a run as one HTML file"""

from argparse import ArgumentParser, Namespace

import nightcheck
from nightcheck.cli.common import add_home, add_json, add_run_id, conclude


def declare(parser: ArgumentParser) -> None:
    add_run_id(parser)
    parser.add_argument("--out", metavar="FILE", help="default: a file under reports/ in the home")
    add_home(parser)
    add_json(parser)


def main(arguments: Namespace) -> int:
    answer = nightcheck.report(arguments.run, out=arguments.out, home=arguments.home)
    return conclude(arguments, answer, lambda answer: print(answer["report"]))
