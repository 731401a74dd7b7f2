import json
import socket
from pathlib import Path

import pytest

import nightcheck
from nightcheck.fixtures.simulator import Failure, Reply
from support.suites import cli, column, numbered_cases, run_directly, write_suite


def in_turn(*replies):
    """Gives these replies to the first calls, and the last of them ever after."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def test_calls_in_flight_are_limited(simulate):
    simulator = simulate("billing", latency=0.05)
    run_directly(write_suite(repeats=40), concurrency=5)
    assert (simulator.books.calls, simulator.books.most_in_flight) == (40, 5)


@pytest.mark.parametrize(
    ("failure", "status"),
    [
        (Failure(500), 500),
        (Failure(529), 529),
        (Failure.reset(), None),
        (Failure.hang(), None),
        (Failure.junk("{}"), 200),
        (Failure.junk("<html>Gateway</html>"), 200),
        (Failure.junk('{"content": [{"type": "text"'), 200),
    ],
)
def test_a_passing_failure_is_retried_and_every_attempt_is_kept(simulate, failure, status):
    simulator = simulate(in_turn(failure, "billing"))
    ran = cli("run", write_suite(target={"timeout": 1}), "--direct")
    assert (ran.code, "may have billed" in ran.said) == (0, status is None)
    first, second = nightcheck.sql("select * from calls order by seq")
    assert (first["http_status"], second["http_status"]) == (status, 200)
    assert first["error"]
    assert json.loads(first["request"]) == simulator.requests[0].body
    assert json.loads(second["response"])["content"][0]["text"] == "billing"


def test_after_a_429_no_call_comes_sooner_and_fewer_are_in_flight(simulate):
    crowd = []

    def player(request):
        crowd.append(simulator.books.in_flight)
        return Failure(429, retry_after=1) if len(crowd) == 8 else Reply("billing", delay=0.4)

    simulator = simulate(player)
    assert run_directly(write_suite(repeats=16), concurrency=8)["passed"] == 16
    arrivals = [request.arrived_at for request in simulator.requests]
    assert min(arrivals[8:]) - arrivals[7] >= 1
    assert max(crowd[8:]) < max(crowd[:8])


@pytest.mark.parametrize("status", [429, 529])
def test_the_calls_in_flight_recover_once_the_crowding_is_over(simulate, status):
    crowd = []

    def player(request):
        crowd.append(simulator.books.in_flight)
        crowded = len(crowd) <= 12
        return Failure(status, retry_after=0) if crowded else Reply("billing", delay=0.1)

    simulator = simulate(player)
    assert run_directly(write_suite(repeats=45), concurrency=4)["passed"] == 45
    assert (max(crowd[12:16]) < 3, max(crowd[32:])) == (True, 4)


def test_back_off_is_not_the_trials_time(simulate):
    simulate(in_turn(Failure(429, retry_after=1.5), "billing"))
    assert run_directly(write_suite(target={"timeout": 1}))["passed"] == 1
    assert column("select seconds < 1 from trials") == [True]


def test_trials_that_fail_to_the_end_are_errors_beside_the_rate(simulate):
    down = ("ticket 0", "ticket 1", "ticket 2")
    simulate(lambda request: Failure(500, retry_after=0) if request.prompt in down else "billing")
    ran = cli("run", write_suite(cases=numbered_cases(10)), "--direct")
    [row] = nightcheck.sql("from run_stats")
    assert (row["passed"], row["failed"], row["errors"], row["pass_rate"]) == (7, 0, 3, 1)
    assert (ran.code, "7 of 7 passed, 3 errors" in ran.said) == (3, True)
    assert column("select distinct status from check_results where case_id = 'c0'") == ["skipped"]


def test_a_400_for_one_case_is_its_error_alone(simulate):
    simulator = simulate(
        lambda r: Failure(400, "too long") if r.prompt == "ticket 0" else "billing"
    )
    row = run_directly(write_suite(cases=numbered_cases(2), repeats=30))
    assert (row["passed"], row["errors"], row["status"]) == (30, 30, "complete")
    assert simulator.books.calls == 60
    assert "too long" in column("select reason from trials where case_id = 'c0'")[0]


@pytest.mark.parametrize(
    ("failure", "code", "said"),
    [
        (Failure(401, "invalid key"), 2, "refused the key"),
        (Failure(404, "no such model"), 2, "does not know the model"),
        (Failure.spend_cap(), 3, "spend cap"),
    ],
)
def test_what_no_retry_cures_stops_the_run_at_once(simulate, failure, code, said):
    simulator = simulate(failure)
    ran = cli("run", write_suite(repeats=1000), "--direct", "--concurrency", 4)
    assert (ran.code, ran.said.count(said)) == (code, 1)
    assert simulator.books.calls <= 4
    assert nightcheck.sql("select status, trials from run_stats") == [
        {"status": "stopped", "trials": 0}
    ]


def test_a_stop_waits_for_the_responses_that_are_paid_for(simulate):
    simulate(in_turn(*[Reply("billing", delay=0.5)] * 3, Failure.spend_cap()))
    row = run_directly(write_suite(repeats=100), concurrency=4)
    assert (row["passed"], row["status"], row["exit_code"]) == (3, "stopped", 3)


@pytest.mark.parametrize(("status", "code"), [(400, 2), (503, 3)])
def test_a_run_in_which_every_call_fails_is_given_up(simulate, status, code):
    simulator = simulate(Failure(status, "nope", retry_after=0))
    ran = cli("run", write_suite(repeats=1000), "--direct", "--concurrency", 2)
    assert ran.code == code
    assert "calls in a row failed" in ran.said
    assert simulator.books.calls < 200


def test_a_dead_endpoint_gives_one_message(monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
        ran = cli("run", write_suite(repeats=1000), "--direct")
    assert (ran.code, ran.err.count("Nothing answers at 127.0.0.1"), ran.out) == (2, 1, "")


def test_no_key_gives_one_message_and_starts_nothing():
    ran = cli("run", write_suite())
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "ANTHROPIC_API_KEY" in ran.err
    assert not Path(".nightcheck").exists()


def test_an_unpriced_model_costs_null_with_a_warning(simulate):
    simulate("billing")
    ran = cli("run", write_suite(), "--smoke", "--model", "local-tiny", "--json")
    [row] = json.loads(ran.out)["runs"]
    assert (row["cost_usd"], row["variant"], row["passed"]) == (None, "local-tiny", 1)
    assert 'The price of "local-tiny" is not known' in ran.err


def test_a_key_is_neither_stored_nor_printed_yet_checks_see_the_original(simulate, monkeypatch):
    secret = "hunter2-hunter2-hunter2"
    monkeypatch.setenv("BILLING_TOKEN", secret)
    simulator = simulate(lambda _: f"{secret} {simulator.key} sk-ant-api03-abcdefghij")
    check = {"equals": {"extract": r"^\S+"}}
    cases = [{"input": "x", "expected": secret}, {"input": "y", "expected": "billing"}]
    ran = cli("run", write_suite(cases=cases, checks=[check]), "--direct")
    assert column("select verdict from trials order by input") == ["pass", "fail"]
    assert "got [masked]" in ran.said
    stored = ran.said + Path(nightcheck.report()["report"]).read_text()
    for file in Path(".nightcheck").rglob("*.parquet"):
        stored += json.dumps(nightcheck.sql(f"from '{file}'"))
    assert "[masked] [masked] [masked]" in stored
    assert not any(text in stored for text in (secret, simulator.key, "sk-ant-api03"))


def test_masking_never_merges_two_cases(simulate, monkeypatch):
    monkeypatch.setenv("ROUTING_KEY", "card_arrival")
    simulate("billing")
    ids = ["ask-ant-colony-size", "ask-ant-queen-lifespan", "card_arrival"]
    run_directly(write_suite(cases=[{"id": id, "input": id, "expected": "billing"} for id in ids]))
    assert column("select case_id from trials order by 1") == ids
    assert column("select input from trials order by case_id")[:2] == ids[:2]
