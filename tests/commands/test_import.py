import json
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from statistics import mean

import pytest

import nightcheck
from nightcheck.schemas.records import Run
from nightcheck.warehouse.home import Home
from nightcheck.warehouse.runs import store_run
from support.recordings import agent, tool, user, write_lines
from support.suites import MODEL, SHARED_DATA, cli, column, write_suite

needs_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the public data is not here")
KEY = "sk-ant-api03-abcdefghijklmnop"


def trial(case="a", **keys):
    line = {"suite": "s", "run": "Night 1", "started_at": "2026-03-01T03:00:00+01:00"}
    return line | {"case": case, "repeat": 1, "verdict": "pass"} | keys


def imported(lines, **options):
    return nightcheck.import_results(write_lines(lines), **options)["runs"]


def stored_files():
    return {path: path.stat().st_mtime_ns for path in Path(".nightcheck/tables").rglob("*.parquet")}


def test_trials_land_priced_and_masked_and_a_second_import_changes_nothing():
    usage = {"input_tokens": 100, "cache_read_input_tokens": 5000, "output_tokens": 10}
    lines = [
        trial(model=MODEL, usage=usage, output=f"use {KEY}"),
        trial(7, verdict="fail", output=0),
    ]
    [run] = imported(lines)
    assert (run["run_id"], run["pass_rate"], run["calls"], run["whole"]) == (
        "Night 1",
        0.5,
        1,
        True,
    )
    assert run["cost_usd"] == pytest.approx((300 + 1500 + 150) / 1e6)
    assert run["started_at"].startswith("2026-03-01T02:00")
    zero, masked = column("select output from trials order by case_id")
    assert (zero, KEY in masked) == ("0", False)
    before = stored_files()
    assert "Nothing new in 1 run" in cli("import", "record.jsonl").said
    assert stored_files() == before


def test_a_run_can_grow_but_its_results_never_change():
    imported([trial(model=MODEL, usage={"output_tokens": 1})])
    [run] = imported([trial("b")])
    assert (run["trials"], run["planned_trials"], run["calls"]) == (2, 2, 1)
    for change, said in [({"verdict": "fail"}, "another result"), ({"suite": "t"}, "belongs to")]:
        with pytest.raises(nightcheck.NightcheckError, match=said):
            imported([trial(run="new"), trial(**change)])
    assert column("select run_id from runs") == ["Night 1"]


def test_a_run_of_our_own_is_not_overwritten():
    store_run(Home.find(), Run(run_id="ours", suite="s", planned_trials=0, repeats=1), [])
    with pytest.raises(nightcheck.NightcheckError, match="made by nightcheck itself"):
        imported([trial("b", run="ours")])


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (trial(), "already at record.jsonl:1"),
        (trial("b", variant="other"), "already belongs"),
        (trial("b", verdict="passed"), 'Did you mean "pass"?'),
        (trial("b", repeat=0), "at least 1"),
        (trial("b", started_at="last night"), "started_at"),
        (trial("b", usage={"prompt_tokens": 5}), "input_tokens"),
    ],
)
def test_one_bad_line_stores_nothing(line, said):
    ran = cli("import", write_lines([trial(), line]))
    assert (ran.code, ran.err[:15], said in ran.said) == (2, "record.jsonl:2:", True), ran.said
    assert not stored_files()


def test_imported_nights_are_a_baseline():
    imported(
        trial(
            n, run=f"n{day}", started_at=f"2026-03-0{day}", verdict="fail" if day == 9 else "pass"
        )
        for day in range(1, 10)
        for n in range(30)
    )
    [run] = nightcheck.drift()["runs"]
    assert (run["run_id"], run["status"]) == ("n9", "alert")


def test_the_verdict_on_a_night_goes_when_the_night_grows():
    def night(day, cases, verdict="pass"):
        keys = {"run": f"n{day}", "started_at": f"2026-03-0{day}", "verdict": verdict}
        return [trial(n, **keys) for n in cases]

    imported([line for day in range(1, 9) for line in night(day, range(60))])
    imported(night(9, range(20), "fail"))
    nightcheck.drift()
    assert column("select distinct changed from alerts") == [[]]
    imported(night(9, range(20, 60)))
    assert not nightcheck.sql("select run_id from alerts union select run_id from drift_runs")


def test_a_second_import_with_a_suite_adds_prices_and_the_cases_identities():
    lines = [trial(model="own", usage={"output_tokens": 1000})]
    assert imported(lines)[0]["cost_usd"] is None
    suite = write_suite(name="s", prices={"own": {"input": 1, "output": 2}})
    [run] = imported(lines, suite=suite)
    assert (run["cost_usd"], run["changed"]) == (0.002, True)
    assert column("select warnings from runs") == [[]]
    assert column("select case_hash is not null from trials") == [True]
    assert imported(lines) == imported(lines, suite=suite) == [run | {"changed": False}]


def test_a_comparison_warns_of_imported_cases_that_share_only_their_id():
    imported([trial(run="a", input="x"), trial(run="b", input="y"), trial(run="c")])
    assert 'as in "a"' in nightcheck.compare("a", "b")["warnings"][0]
    assert not nightcheck.compare("a", "c")["warnings"]


def test_an_imported_run_can_be_reported_recorded_and_regraded():
    imported([trial("a", output="cards"), trial("b", input="Other", output="billing")])
    assert "Night 1" in Path(nightcheck.report()["report"]).read_text()
    assert nightcheck.record(case="a")["trial"]["run_id"] == "Night 1"
    assert "is not known. Name it: nightcheck regrade 'Night 1' SUITE" in cli("regrade").said
    cases = [{"id": name, "input": name, "expected": "billing"} for name in "ab"]
    ran = cli("regrade", "Night 1", write_suite(cases=cases), "--direct")
    assert 'input of 1 case is not the suite\'s, as in "b"' in ran.said
    verdicts = column("select verdict from trials where run_id <> 'Night 1' order by case_id")
    assert (ran.code, verdicts) == (1, ["fail", "pass"])


def test_a_regrade_passes_nothing_that_was_not_imported():
    lines = [trial("a", output="billing"), trial("b", verdict="fail"), trial("c", verdict="error")]
    imported(lines)
    cases = [{"id": name, "input": name, "expected": "billing"} for name in "abc"]
    suite = write_suite(cases=cases, checks=["equals", {"trace": {"has": {"kind": "read"}}}])
    answer = nightcheck.regrade("Night 1", suite, direct=True)
    assert (answer["exit_code"], answer["runs"][0]["errors"]) == (3, 3)


def test_what_nothing_judged_is_an_error_of_unknown_cost():
    chat = [user("Go"), agent("Done.")]
    [run] = imported([{"messages": chat}, {"messages": chat, "reward": 0.5}], suite="desk")
    assert (run["suite"], run["errors"], run["cost_usd"]) == ("desk", 2, None)
    assert column("select cause from trials order by repeat") == ["not_judged", "unclear_reward"]


def test_a_suite_grades_and_masks_a_conversation_and_the_relabelling_is_stored():
    suite = write_suite(protocol={}, sensitive=["card"])
    card = '{"card": "4111111111111111"}'
    chat = [
        user("Go"),
        *tool("look", card),
        agent("sales"),
        user("Not 4111111111111111"),
        agent("billing"),
    ]
    Path("labels.yaml").write_text("5: {roles: [reminder], why: it only repeats the request}")
    [run] = imported(chat, suite=suite, relabel="labels.yaml")
    assert column("select [verdict, final_verdict] from trials") == [["fail", "pass"]]
    assert nightcheck.sql("select seq, planned, roles from interventions") == [
        {"seq": 5, "planned": False, "roles": ["reminder"]}
    ]
    events = str(nightcheck.sql("from events"))
    assert ("roles was []" in events, "4111111111111111" in events) == (True, False)
    assert imported(chat, suite=suite, relabel="labels.yaml") == [run | {"changed": False}]


def test_a_trial_that_awaits_the_judge_is_no_pass():
    case = {"id": "a", "input": "Go", "expected": "billing", "facts": ["It is billing."]}
    suite = write_suite(checks=["equals", "judge"], cases=[case])
    [run] = imported([user("Go"), agent("billing")], suite=suite)
    assert (run["passed"], run["errors"]) == (0, 1)


def test_a_misspelt_suite_file_is_not_taken_for_a_name():
    ran = cli("import", write_lines([user("Go"), agent("Done.")]), "--suite", "siute.yaml")
    assert (ran.code, "There is no file siute.yaml" in ran.said) == (2, True)


@needs_data
def test_a_real_transcript_has_its_subagent_and_its_true_cost():
    file = SHARED_DATA / "claude-code-transcripts" / "general_purpose_compute.jsonl"
    [run] = nightcheck.import_results(file)["runs"]
    assert run["cost_usd"] == pytest.approx(0.11752375, abs=1e-12)
    assert (run["output_tokens"], run["cache_write_tokens"]) == (644, 18481)
    assert column("select kind from events where seq > 3 order by seq") == [
        *("tool_call", "subagent_prompt", "tool_result", "message", "done")
    ]
    assert not nightcheck.sql("from interventions")


@needs_data
def test_tau_bench_has_its_tool_calls_and_its_pass_k():
    file = SHARED_DATA / "tau-bench" / "airline.jsonl"
    rewards, calls = defaultdict(list), 0
    for record in map(json.loads, file.read_text().splitlines()):
        rewards[record["task_id"]].append(record["reward"] == 1)
        calls += sum(len(message.get("tool_calls") or ()) for message in record["traj"])
    nightcheck.import_results(file)
    assert column("select count(*) from events where kind = 'tool_call'") == [calls]
    assert column("select distinct repeat from trials order by 1") == [1, 2, 3, 4]
    for name, of in [("pass_all", all), ("pass_any", any)]:
        wanted = [
            mean(mean(map(of, combinations(task, k))) for task in rewards.values())
            for k in (1, 2, 3, 4)
        ]
        assert column(f"select {name} from pass_k order by k") == pytest.approx(wanted)
