"""run the free layers on golden files or a folder of outputs, with no model"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import redirect_stdout

import nightcheck
from nightcheck._api.arguments import Answer
from nightcheck.cli.common import add_json, conclude


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", metavar="SUITE", help="a suite file, YAML or JSON")
    add("--case", action="append", metavar="ID", help="only this case; can be given again")
    add("--outputs", metavar="DIR", help="check this folder, in place of the case's golden one")
    add_json(parser)


def main(arguments: Namespace) -> int:
    with redirect_stdout(sys.stderr):
        answer = nightcheck.check(arguments.suite, case=arguments.case, outputs=arguments.outputs)
    return conclude(arguments, answer, _tell)


def _tell(answer: Answer) -> None:
    from nightcheck.tasks.report.formats import one_line

    for trial in answer["trials"]:
        counts = Counter(each["status"] for each in trial["checks"])
        tally = ", ".join(f"{count} {status}" for status, count in counts.items())
        print(f"{trial['verdict'].upper():5}  {one_line(trial['case_id'])}  ({tally})")
        told = [each for each in trial["checks"] if each["status"] not in ("pass", "skipped")]
        for each in told:
            print(f"  {each['status']} in {each['layer']}: {one_line(each['check_name'])}")
            for line in (each["message"] or "").splitlines():
                print(f"    {one_line(line, 1000)}")
        if trial["reason"] and not told:
            print(f"  {one_line(trial['reason'])}")
    if answer["unchecked"]:
        print(
            f"Not checked, for want of a golden folder: {one_line(', '.join(answer['unchecked']))}"
        )
