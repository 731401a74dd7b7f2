"""run suites, check them for drift, and write their reports"""

from argparse import Namespace

from nightcheck.cli import run_command

declare = run_command.declare


def main(arguments: Namespace) -> int:
    return run_command.main(arguments, nightly=True)
