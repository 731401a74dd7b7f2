"""What `draft` and `calibrate` share on the command line."""

from argparse import ArgumentParser

from nightcheck._api.arguments import Answer
from nightcheck.schemas.formats import one_line, spent


def add_concurrency(parser: ArgumentParser) -> None:
    parser.add_argument("--concurrency", type=int, metavar="N", help="calls in flight (default 16)")


def tell_account(answer: Answer) -> None:
    from nightcheck.tasks.report.wording import SIMULATED

    if answer["stopped_because"]:
        print(f"Stopped early. {one_line(answer['stopped_because'])}")
    if answer["run_id"]:
        cost = spent(answer["cost_usd"], answer["simulated"])
        print(f"Cost: {cost}. The calls are stored as run {answer['run_id']}.")
    if answer["cost_usd"] is None:
        print("For a cost, the model needs `prices` in the suite, and replies that state usage.")
    if answer["simulated"]:
        print(SIMULATED)
