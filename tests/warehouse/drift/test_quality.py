import json

import pytest

import nightcheck
from nightcheck.schemas.errors import NightcheckError
from nightcheck.schemas.records import RunStatus
from nightcheck.warehouse.drift import check_drift
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.query import query
from support.history import store_night
from support.suites import cli, write_suite

SIZES = "select length(output) as size, null::integer as nothing from trials where run_id = $run_id"
AT_MOST = "expect_column_max_to_be_between"
BETWEEN = "expect_column_values_to_be_between"


def own(name="short", sql=SIZES, kind=AT_MOST, **options):
    return {"name": name, "query": sql, "expect": {kind: {"column": "size"} | options}}


def test_a_stopped_run_is_an_alert_with_no_baseline(tmp_path):
    home = Home(tmp_path / "home")
    stopped = {"status": RunStatus.STOPPED, "stopped_because": "the budget was spent"}
    run = store_night(home, {"a": (3, 0, 0)}, planned_trials=10, **stopped)
    [alert] = check_drift(home, run).alerts
    assert (alert.metric, alert.observed) == ("missing_trials", 7)
    assert alert.message == (
        "The run has 3 of 10 planned trials. It stopped early: the budget was spent."
    )
    smoke = store_night(home, {"a": (3, 0, 0)}, night=1, planned_trials=9, whole=False, **stopped)
    assert check_drift(home, smoke).alerts == []


def test_a_suites_own_expectation_is_stored_with_the_run_and_alerts_by_name(simulate):
    simulate("billing")
    suite = write_suite(expectations=[own(max_value=3), own("roomy", max_value=40)])
    ran = cli("nightly", suite, "--direct", "--json")
    [alert] = json.loads(ran.out)["runs"][0]["alerts"]
    assert (ran.code, alert["metric"], alert["observed"]) == (1, "short", 7)
    assert alert["message"].endswith("saw 7.")
    results = "select name, success from expectation_results where name != 'missing_trials'"
    assert nightcheck.sql(results) == [
        {"name": "short", "success": False},
        {"name": "roomy", "success": True},
    ]


def test_what_cannot_be_evaluated_neither_passes_nor_fails(tmp_path):
    home = Home(tmp_path / "home")
    doubtful = [
        own("no rows", f"{SIZES} and false", BETWEEN, max_value=9),
        own("only nulls", kind=BETWEEN, column="nothing", max_value=9),
        own("no maximum", column="nothing", max_value=9),
        own("raises", column="absent", max_value=9),
        own("bad option", kind=BETWEEN, max_value=9, mostly=7),
        own("bad query", "select output::integer as size from trials", max_value=9),
    ]
    run = store_night(home, {"a": (2, 0, 0)}, expectations=json.dumps(doubtful))
    drift = check_drift(home, run)
    assert (drift.status, drift.alerts, drift.exit_code) == ("undecided", [], 3)
    assert '"no rows" could not be evaluated: its query gave no rows.' in drift.note
    unknown = query(home, "select name from expectation_results where success is null")
    assert [row["name"] for row in unknown] == [each["name"] for each in doubtful]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ([own(kind="expect_column_max_to_be_betwen")], f'Did you mean "{AT_MOST}"'),
        ([own(max_valeu=1)], 'Did you mean "max_value"'),
        ([own(column="sise")], 'no column "sise"'),
        ([own(sql="select size from trails")], "trails"),
        ([own(sql="selec 1")], "syntax error"),
        ([own(sql="drop view trials")], "one SELECT"),
        ([own("latency")], "built-in metric"),
        ([own(), own()], "Rename one"),
    ],
)
def test_an_expectation_that_cannot_work_is_refused_before_the_run(written, message):
    with pytest.raises(NightcheckError, match=rf"(?s)suite\.json:\d+: .*{message}"):
        nightcheck.validate(write_suite(expectations=written))
