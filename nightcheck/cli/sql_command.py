"""ask the warehouse"""

import csv
import json
import re
import sys
from argparse import ArgumentParser, Namespace
from io import TextIOWrapper
from typing import Any

from nightcheck.cli.common import add_home
from nightcheck.schemas.formats import one_line
from nightcheck.schemas.text import as_text

Rows = list[list[Any]]

WIDEST_CELL = 60
# A spreadsheet would run text that starts so as a formula. A plain number is safe.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query", metavar="QUERY", help='such as "select * from run_stats"; - is stdin'
    )
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="as --format json"
    )
    add_home(parser)


def main(arguments: Namespace) -> int:
    from nightcheck.warehouse.home import Home
    from nightcheck.warehouse.query import connect, distinct_names, jsonable

    query = sys.stdin.read() if arguments.query == "-" else arguments.query
    with connect(Home.find(arguments.home)) as connection:
        columns, rows = connection.table(query)
    write = {"table": _write_table, "csv": _write_csv, "json": _write_json}[arguments.format]
    write(distinct_names(columns), jsonable(rows))
    return 0


def _write_json(columns: list[str], rows: Rows) -> None:
    print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows], indent=2))


def _write_csv(columns: list[str], rows: Rows) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, list | dict | bool):
            return json.dumps(value, ensure_ascii=False)
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    # It is data, so it is whole in any locale.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    csv.writer(sys.stdout).writerows(map(cell, row) for row in [columns, *rows])


def _write_table(columns: list[str], rows: Rows) -> None:
    from rich.cells import cell_len

    lines = [[_shown(value) for value in row] for row in [columns, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(type(row[at]) in (int, float) for row in rows) for at in range(len(columns))]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        gaps = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        cells = zip(line, gaps, numeric, strict=True)
        print("  ".join(gap + text if right else text + gap for text, gap, right in cells).rstrip())


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "NULL" if value is None else one_line(as_text(value), WIDEST_CELL)
