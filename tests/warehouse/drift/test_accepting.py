import json

import pytest

import nightcheck
from nightcheck.schemas.errors import NightcheckError
from nightcheck.warehouse.query import query
from support.history import store_night
from support.suites import cli


def failing(times):
    return {f"steady-{n}": (10 - times, times, 0) for n in range(30)}


def test_an_accepted_drop_is_the_new_normal_and_the_next_one_is_caught_at_once(week, usual):
    for night, times in enumerate([5, 1, 1, 1, 1, 3], 7):
        store_night(week, usual | failing(times), night=night)

    answer = nightcheck.drift("routing-default-010", accept=True, home=week.path)
    [accepted] = answer["runs"]
    assert (accepted["status"], accepted["alerts"], answer["exit_code"]) == ("ok", [], 0)

    ran = cli("drift", "--backtest", "--json", "--home", week.path)
    statuses = ["no_baseline"] * 7 + ["alert"] * 3 + ["ok", "ok", "alert"]
    assert [run["status"] for run in json.loads(ran.out)["runs"]] == statuses
    assert ran.code == 1
    stored = query(week, "from drift_runs order by run_id")
    assert [row["status"] for row in stored] == statuses
    assert [row["run_id"] for row in stored if row["accepted"]] == ["routing-default-010"]
    # The two nights at the accepted level came with it, and the far worse one did not.
    assert (stored[11]["baseline_runs"], stored[11]["baseline_pass_rate"]) == (3, 0.85)


def test_a_regrade_hides_no_alert_of_the_suite_and_is_not_accepted(week):
    bad = store_night(week, failing(9), night=7).run_id
    store_night(week, {"new": (1, 0, 0)}, night=8, whole=False, regraded_from=bad)
    answer = nightcheck.drift(suite="routing", home=week.path)
    assert ([run["run_id"] for run in answer["runs"]][:1], answer["exit_code"]) == ([bad], 1)
    with pytest.raises(NightcheckError, match=f"is a regrade.* such as {bad}"):
        nightcheck.drift(accept=True, home=week.path)


def test_a_suite_is_judged_by_each_variant_and_a_partial_run_is_not_accepted(week):
    store_night(week, {"a": (1, 0, 0)}, night=7, variant="other", planned_trials=2)
    answer = nightcheck.drift(suite="routing", home=week.path)
    statuses = [(run["variant"], run["status"]) for run in answer["runs"]]
    assert (statuses, answer["exit_code"]) == ([("default", "no_baseline"), ("other", "alert")], 1)
    with pytest.raises(NightcheckError, match="cannot be the new normal"):
        nightcheck.drift(accept=True, home=week.path)
