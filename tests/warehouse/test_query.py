import json
from datetime import UTC, datetime

import pytest

from nightcheck.schemas.errors import NightcheckError
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import connect, jsonable, query
from nightcheck.warehouse.runs import find_run, new_run_id, store_run
from support.entries import run, trial


def test_no_column_is_lost_to_a_twin_or_to_an_empty_result():
    with connect(Home.find()) as connection:
        assert connection.table("select 1 as a, 2 as a") == (["a", "a"], [(1, 2)])
        assert connection.query("select 1 as a, 2 as a, 3 as a_1") == [{"a": 1, "a_2": 2, "a_1": 3}]
        assert connection.table("select suite from RUNS") == (["suite"], [])
        assert {"name": "pass_k"} in connection.query("show tables")


def test_parameters_reach_the_statements_that_use_them():
    sql = "create table t as select $a as a; select a + $b as total from t"
    assert query(Home.find(), sql, {"a": 1, "b": 2, "unused": 3}) == [{"total": 3}]


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("select * from trails", 'Did you mean "trials"'),
        ("select verdikt from trials", "verdict"),
        ("selec 1", "syntax error"),
        ("select $missing", "missing"),
        (" -- nothing", "empty"),
    ],
)
def test_a_bad_query_is_a_message_with_a_hint(sql, hint):
    with pytest.raises(NightcheckError, match=hint):
        query(Home.find(), sql)


def test_any_value_becomes_strict_json():
    rows = query(
        Home.find(),
        """select timestamptz '2026-01-01 03:00+02' as moment, 1.5 as exact, 'nan'::double as nan,
        interval 90 second as span, [{day: date '2026-01-02'}] as nested, 'a'::blob as bytes""",
    )
    assert rows[0]["moment"] == datetime(2026, 1, 1, 1, tzinfo=UTC)
    assert json.loads(json.dumps(jsonable(rows), allow_nan=False)) == [
        {
            "moment": "2026-01-01T01:00:00+00:00",
            "exact": 1.5,
            "nan": None,
            "span": 90,
            "nested": [{"day": "2026-01-02"}],
            "bytes": "a",
        }
    ]


def test_a_query_about_one_run_opens_no_other_runs_file():
    home = Home.find()
    store_run(home, run("r1"), [trial()])
    for folder in home.tables.iterdir():
        (folder / "run-r2.parquet").write_text("Reading this would fail.")

    with connect(home) as connection:
        for view in ("run_stats", "case_stats", "pass_k", "trials"):
            sql = f"select * from {view} where run_id = $id"
            assert len(connection.query(sql, {"id": "r1"})) == 1


def test_a_run_is_found_by_id_by_prefix_or_as_the_latest():
    home = Home.find()
    with pytest.raises(NightcheckError, match="no runs in"):
        find_run(home)
    odd = "../Night's [1]*/" + "é" * 300
    runs = [run("n1"), run("n10"), run(odd), run(new_run_id(), suite="other")]
    n1, _, imported, latest = (store_run(home, each, []) for each in runs)

    assert find_run(home) == latest
    assert find_run(home, "n1") == n1
    assert find_run(home, "../") == find_run(home, suite="routing") == imported
    with pytest.raises(NightcheckError, match='2 runs start with "n"'):
        find_run(home, "n")
    with pytest.raises(NightcheckError, match='Did you mean "n10"'):
        find_run(home, "m10")
    with pytest.raises(NightcheckError, match='no run "n1" of suite "other"'):
        find_run(home, "n1", suite="other")
    with pytest.raises(NightcheckError, match='Did you mean "routing"'):
        find_run(home, suite="ruoting")
