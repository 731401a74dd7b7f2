"""serve a simulated model that plays the example suites"""

from argparse import ArgumentParser, Namespace


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--latency", type=float, default=0, metavar="SECONDS", help="of each reply")


def main(arguments: Namespace) -> int:
    from nightcheck.fixtures.simulator.command import serve

    serve(arguments.port, arguments.latency)
    return 0
