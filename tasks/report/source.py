"""One stored run, as the report reads it."""

from collections.abc import Iterator
from contextlib import contextmanager

from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import Connection, Row, connect
from nightcheck.warehouse.runs import find_run


class Source:
    def __init__(self, home: Home, connection: Connection, run_id: str) -> None:
        self.home = home
        self.connection = connection
        self._run_id = run_id
        [self.run] = self.ask("select * from runs where run_id = $run_id")

    def ask(self, sql: str, **params: object) -> list[Row]:
        """The rows of a query in which `$run_id` is this run."""
        return self.connection.query(sql, {"run_id": self._run_id, **params})


@contextmanager
def open_run(home: Home, run_id: str) -> Iterator[Source]:
    run = find_run(home, run_id)
    with connect(home) as connection:
        yield Source(home, connection, run.run_id)
