import pytest

from nightcheck.schemas.errors import NightcheckError
from nightcheck.schemas.records import Run, RunStatus
from nightcheck.warehouse.drift import check_drift
from support.history import store_night


def slipping(cases):
    """That many steady cases each fail once."""
    return {f"steady-{n}": (9, 1, 0) for n in range(cases)}


def metrics(drift):
    return [alert.metric for alert in drift.alerts]


def test_six_earlier_runs_are_too_few_and_later_ones_do_not_count(week, usual):
    drift = check_drift(week, store_night(week, usual | slipping(30), night=5.5, run_id="early"))
    assert (drift.status, drift.alerts, drift.baseline_runs) == ("no_baseline", [], 6)
    assert drift.note.endswith("so 1 more is needed.")


def test_only_whole_complete_judged_runs_of_the_same_series_enter_a_baseline(week, usual):
    one = {"steady-0": (10, 0, 0)}
    outsiders = [
        {"suite": "other"},
        {"variant": "other"},
        {"simulated": True},
        {"whole": False},
        {"planned_trials": 11},
        {"kind": "draft"},
        {"kind": "explanation"},
        {"status": RunStatus.STOPPED},
    ]
    for night, fields in enumerate(outsiders, 7):
        store_night(week, one, night=night, **fields)
    store_night(week, {"steady-0": (0, 0, 10)}, night=-1)
    store_night(week, one, night=20, run_id="a-tie")
    assert check_drift(week, store_night(week, usual, night=20)).baseline_runs == 7


def test_an_alerted_night_stays_out_though_nobody_judged_it(week, usual):
    store_night(week, usual, night=7, cost_per_call=0.002)
    drift = check_drift(week, store_night(week, usual, night=8, cost_per_call=0.002))
    assert (metrics(drift), drift.baseline_runs) == (["cost_per_trial"], 7)


def test_a_pass_rate_alert_stands_until_a_whole_run_recovers(week, usual):
    store_night(week, usual | slipping(25), night=7)
    store_night(week, usual, night=8, whole=False)
    [alert] = check_drift(week, store_night(week, usual | slipping(9), night=9)).alerts
    assert alert.message.startswith("The pass rate has not recovered: it is 90.2%, down from 92.5%")
    store_night(week, usual, night=10)
    drift = check_drift(week, store_night(week, usual | slipping(9), night=11))
    assert (drift.status, drift.baseline_runs) == ("ok", 8)


def test_new_and_edited_cases_are_no_regression(week, usual):
    hard = {f"hard-{n}": (0, 10, 0) for n in range(10)} | {"steady-0": (0, 10, 0)}
    run = store_night(
        week, usual | hard, night=7, case_hashes={"steady-0": "edited"}, cost_per_call=0.003
    )
    drift = check_drift(week, run)
    assert drift.status == "ok"
    assert drift.note.startswith("Compared with 7 earlier runs, on 39 of 50 cases. Too few")


def test_one_edited_case_does_not_hide_a_rise_in_cost(week, usual):
    run = store_night(week, usual, night=7, case_hashes={"steady-0": "new"}, cost_per_call=0.002)
    assert metrics(check_drift(week, run)) == ["cost_per_trial"]


@pytest.mark.parametrize("fields", [{"whole": False}, {"status": RunStatus.STOPPED}])
def test_a_partial_run_is_judged_by_pass_rates_alone(week, usual, fields):
    cases = usual | {"steady-0": (0, 10, 0)}
    drift = check_drift(week, store_night(week, cases, night=7, cost_per_call=1, **fields))
    assert metrics(drift) == ["case_pass_rate", *["missing_trials"] * ("status" in fields)]
    assert "by pass rates alone" in drift.note


@pytest.mark.parametrize(
    "cases", [{"new": (10, 0, 0)}, {"steady-0": (0, 0, 1)}, {}], ids=["new", "errors", "empty"]
)
def test_a_run_with_nothing_to_compare_is_never_ok(week, cases):
    drift = check_drift(week, store_night(week, cases, night=7))
    assert drift.status == "no_baseline"
    assert "could not be compared" in drift.note


def test_a_run_that_is_not_stored_is_refused(week):
    with pytest.raises(NightcheckError, match='no run "ghost"'):
        check_drift(week, Run(run_id="ghost", suite="routing", planned_trials=1, repeats=1))


def test_a_batch_run_is_not_held_to_the_pace_of_plain_ones(week, usual):
    drift = check_drift(week, store_night(week, usual, night=7, batch=True, cache_hit_rate=0))
    assert drift.status == "ok"
    assert "figures for: cost per trial, cache hit rate, median time per trial." in drift.note
