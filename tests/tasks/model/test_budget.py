import json
from pathlib import Path

import pytest

import nightcheck
from nightcheck.fixtures.simulator import Failure
from support.suites import MODEL, cli, column, run_directly, start_cli, write_suite
from support.waiting import wait_until

LONG_ANSWER = "billing " * 100
# About $0.0015 a call, all of max_tokens.
WORDY = {"max_tokens": 100}


def test_the_cap_holds_with_many_calls_in_flight_and_over_resumed_parts(simulate):
    simulator = simulate(LONG_ANSWER, latency=0.05)
    suite = write_suite(target=WORDY, repeats=60, gate={"pass_rate": 0})
    for cap in (0.02, 0.05):
        row = run_directly(suite, budget=cap, concurrency=50, resume=True)
        assert (row["status"], row["exit_code"], row["errors"]) == ("stopped", 3, 0)
        assert cap * 0.85 < simulator.books.cost_usd <= cap
    assert simulator.books.most_in_flight > 5
    assert run_directly(suite, budget=1, resume=True)["trials"] == simulator.books.calls == 60


def test_the_judge_and_all_variants_draw_on_one_budget(simulate):
    ruling = json.dumps({"facts": [{"fact": 1, "quote": "billing", "stated": True}]})
    books = simulate(lambda request: LONG_ANSWER if request.model == MODEL else ruling).books
    suite = write_suite(
        target=WORDY,
        cases=[{"input": "x", "facts": ["billing"]}],
        repeats=10,
        variants={"again": {"max_tokens": 101}},
    )
    first, second = nightcheck.run(suite, direct=True, budget=0.025)["runs"]
    assert (first["status"], second["status"]) == ("complete", "stopped")
    assert books.cost_usd <= 0.025
    assert first["calls"] + second["calls"] == books.calls
    nightcheck.run(suite, direct=True, budget=0.025, resume=True)
    assert books.cost_usd <= 0.025


def test_a_call_that_got_no_response_counts_at_its_worst(simulate):
    simulator = simulate(Failure.reset())
    suite = write_suite(target=WORDY, repeats=50)
    for _ in ("begun", "resumed"):
        run_directly(suite, budget=0.006, resume=True)
        assert simulator.books.calls == 3


def test_calls_that_a_kill_cut_off_are_on_record_and_count_at_their_worst(simulate):
    simulator = simulate(Failure.hang())
    suite = write_suite(target=WORDY, repeats=50)
    command = start_cli("run", suite, "--direct", "--budget", 0.006)
    wait_until(lambda: simulator.books.calls == 3)
    command.kill()
    command.communicate()
    simulator.player = lambda _: LONG_ANSWER
    ran = cli("run", suite, "--direct", "--resume", "--budget", 0.006)
    assert (ran.code, simulator.books.calls) == (3, 3)
    assert column("select error from calls") == ["The process ended before a response came"] * 3


def test_an_agents_own_calls_are_capped_and_its_trial_gets_no_verdict(simulate):
    books = simulate(LONG_ANSWER).books
    Path("agent.py").write_text(
        "def run(trial):\n"
        "    while True:\n"
        "        said = [{'role': 'user', 'content': 'hi'}]\n"
        f"        trial.client.messages.create(model='{MODEL}', max_tokens=100, messages=said)\n"
    )
    row = run_directly(write_suite(target={"kind": "python", "call": "agent:run"}), budget=0.01)
    assert (row["trials"], row["exit_code"]) == (0, 3)
    assert 0.005 < books.cost_usd <= 0.01


@pytest.mark.parametrize("flags", [(1, "--model", "local-tiny"), (-1,), ("nan",)])
def test_a_budget_that_cannot_be_kept_is_refused(simulate, flags):
    simulator = simulate("billing")
    assert cli("run", write_suite(), "--direct", "--budget", *flags).code == 2
    assert (simulator.books.calls, column("select count(*) from runs")) == (0, [0])


def test_a_resumed_night_counts_what_its_later_suites_have_spent(simulate):
    books = simulate(LONG_ANSWER).books
    suites = [write_suite(f"{n}.json", name=n, target=WORDY, repeats=20) for n in ("one", "two")]
    for suite in suites:
        run_directly(suite, budget=0.01)
    answer = nightcheck.nightly(suites, direct=True, resume=True, budget=0.025)
    assert [run["status"] for run in answer["runs"]] == ["stopped"] * 2
    assert 0.02 < books.cost_usd <= 0.025
