import json
import shutil
from pathlib import Path

import nightcheck
from support.suites import cli, column, numbered_cases, run_directly, write_files, write_suite


def regrade(*arguments):
    ran = cli("regrade", *arguments, "--direct", "--json")
    return json.loads(ran.out)["runs"][0], ran


def test_todays_checks_meet_the_stored_outputs_with_no_call_and_no_key(simulate, monkeypatch):
    simulator = simulate("Billing")
    old = run_directly(write_suite(repeats=3))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    write_suite(repeats=1, checks=[{"equals": {"ignore_case": True}}])
    new, ran = regrade(old["run_id"])
    assert (old["failed"], new["passed"], ran.code) == (3, 3, 0)
    assert (new["calls"], new["cost_usd"], simulator.books.calls) == (0, 0, 3)
    assert (new["whole"], new["simulated"]) == (False, True)
    assert column("select regraded_from from runs order by started_at") == [None, old["run_id"]]


def test_the_fixture_is_the_one_that_the_target_met(simulate):
    simulate(json.dumps({"file": "a.txt", "line": 1, "quote": "as it was"}))
    write_files("docs", {"a.txt": "as it was\n"})
    cases = [{"input": "x", "fixture": "docs"}]
    run_directly(write_suite(cases=cases, checks=[{"value": {"at": "$.line", "equals": 2}}]))
    write_files("docs", {"a.txt": "rewritten\n"})
    write_suite(cases=cases, checks=[{"quotes": "$"}])
    assert regrade()[0]["passed"] == 1
    shutil.rmtree(".nightcheck/blobs")
    assert regrade()[0]["errors"] == 1


def test_a_case_whose_input_changed_is_left_out(simulate):
    simulate("billing")
    cases = numbered_cases(3)
    run_directly(write_suite(cases=cases))
    cases[0]["input"], cases[1]["expected"] = "another ticket", "cards"
    new, ran = regrade(*column("select run_id from runs"), write_suite("new.json", cases=cases))
    assert (new["trials"], new["passed"], new["failed"], ran.code) == (2, 1, 1, 1)
    assert "Left out 1 trial" in ran.said


def test_a_check_that_needs_a_masked_value_is_unknown(simulate):
    key = "sk-ant-api03-abcdefghij"
    simulate(json.dumps({"key": key, "queue": "billing"}))
    checks = [{"value": {"at": "$.key", "equals": key}}, {"equals": {"at": "$.queue"}}]
    assert run_directly(write_suite(checks=checks))["passed"] == 1
    new, ran = regrade()
    query = f"select status from check_results where run_id = '{new['run_id']}' order by 1"
    assert (column(query), ran.code) == (["pass", "unknown"], 3)


def test_a_suite_file_that_has_moved_must_be_named(simulate):
    simulate("billing")
    run_directly(write_suite())
    Path("suite.json").rename("moved.json")
    ran = cli("regrade", "--direct")
    assert (ran.code, "SUITE" in ran.err) == (2, True)
    assert nightcheck.regrade(None, "moved.json", direct=True)["exit_code"] == 0


def test_the_regrade_of_a_stopped_run_is_undecided(simulate):
    simulate("billing")
    assert run_directly(write_suite(target={"max_tokens": 9}, repeats=30), budget=0.001)["passed"]
    ran = cli("regrade", "--direct")
    assert (ran.code, "of its 30 trials" in ran.said) == (3, True)
