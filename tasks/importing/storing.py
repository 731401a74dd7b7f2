"""Writes imported runs.

They need no journal, since the source is still there and a run's own row goes last. And unlike a
run of ours, one that shows no call has an unknown cost, not none.
"""

import os
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path

from nightcheck.tasks.importing.delivery import Delivery
from nightcheck.warehouse.codec import Record, encode
from nightcheck.warehouse.engine import literal
from nightcheck.warehouse.home import Home, run_key
from nightcheck.warehouse.recovery import recover
from nightcheck.warehouse.shards import ShardWriter, shard_writer
from nightcheck.warehouse.tables import CALLS, OUTCOMES, RUNS, TOTALS, TRIALS, Table

# DuckDB works outside Python's lock. More threads than these would only wait for it.
_MOST_THREADS = 4
_RUNS_PER_ENGINE = 10


def store(home: Home, deliveries: Sequence[Delivery]) -> None:
    home.create()
    recover(home)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        starts = range(0, len(deliveries), _RUNS_PER_ENGINE)
        batches = (deliveries[start : start + _RUNS_PER_ENGINE] for start in starts)
        list(pool.map(partial(_store_batch, home), batches))
    finally:
        pool.shutdown(cancel_futures=True)


def _store_batch(home: Home, batch: Sequence[Delivery]) -> None:
    with shard_writer(home, batch[0].run.run_id) as first:
        for delivery in batch:
            _store(home, ShardWriter(first.engine, home, delivery.run.run_id), delivery)


def _store(home: Home, writer: ShardWriter, delivery: Delivery) -> None:
    run, records = delivery.run, delivery.records()
    totals = files("nightcheck.warehouse").joinpath("totals.sql").read_text("utf-8")
    with (
        home.lock(run_key(run.run_id)),
        tempfile.TemporaryDirectory() as folder,
    ):
        writer.engine.execute(f"""
            create or replace table run_calls as {_lines(CALLS, records.calls, Path(folder))};
            create or replace table run_trials as
            select t.*, {literal(run.suite)} as suite, c.cost_usd
            from ({_lines(TRIALS, records.trials, Path(folder))}) t
            left join (
                select case_id, repeat,
                    if(count(cost_usd) = count(*), fsum(cost_usd), null) as cost_usd
                from run_calls group by all
            ) c using (case_id, repeat)
        """)
        if records.calls:
            writer.write_query(CALLS, "from run_calls")
        if records.outcomes:
            writer.write_query(OUTCOMES, _lines(OUTCOMES, records.outcomes, Path(folder)))
        writer.write_query(TRIALS, "from run_trials")
        known = "select * replace (if(calls = 0, null, cost_usd) as cost_usd)"
        writer.write_query(TOTALS, f"{known} from ({totals})")
        writer.write_records(RUNS, [run])


def _lines(table: Table[Record], records: Iterable[Record], folder: Path) -> str:
    """SQL for the records."""
    (folder / f"{table.name}.all.jsonl").write_bytes(b"".join(encode(r, 0) for r in records))
    return table.select_lines(folder)
