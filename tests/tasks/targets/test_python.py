import json
from pathlib import Path

import pytest

import nightcheck
from nightcheck.fixtures.simulator import Failure, Reply
from support.agents import TOOLS, agent_suite, ending, function, one_trial, output_of, trace, trials
from support.suites import MODEL, cli, column, run_directly, start_cli
from support.waiting import wait_until

ASKING = f"""
def asking(text):
    return dict(model="{MODEL}", max_tokens=50, messages=[dict(role="user", content=text)])
"""


def cases(*ids):
    return [{"id": each, "input": each} for each in ids]


def endings():
    return {case_id: ending(trial) for case_id, trial in trials().items()}


def test_empty_looking_outputs_are_outputs():
    rows = [
        {"id": text or "blank", "input": text, "expected": text} for text in ("0", "false", "[]")
    ]
    rows += [
        {"id": "blank", "input": '""', "expected": ""},
        {"id": "1", "input": "true", "expected": "1"},
    ]
    run_directly(agent_suite(function("return json.loads(trial.input)"), "equals", cases=rows))
    assert {name: (trial["output"], trial["verdict"]) for name, trial in trials().items()} == {
        "0": ("0", "pass"),
        "false": ("false", "pass"),
        "[]": ("[]", "pass"),
        "blank": ("", "pass"),
        "1": ("true", "fail"),
    }


def test_every_sort_of_model_call_is_recorded_whole(simulate):
    simulator = simulate(lambda request: request.prompt.upper())
    body = """
    said = [trial.client.messages.create(**asking("one")).content[0].text]
    with trial.client.messages.stream(**asking("two")) as stream:
        said.append(stream.get_final_text())
    async def plain():
        return (await trial.aclient.messages.create(**asking("three"))).content[0].text
    async def streamed():
        async with trial.aclient.messages.stream(**asking("four")) as stream:
            return await stream.get_final_text()
    return [*said, asyncio.run(plain()), asyncio.run(streamed())]
    """
    said = output_of(one_trial(function(body, top=ASKING)))
    assert said == ["ONE", "TWO", "THREE", "FOUR"]
    calls = nightcheck.sql("select * from calls order by seq")
    assert [json.loads(call["request"]) for call in calls] == [r.body for r in simulator.requests]
    assert all(text in call["response"] for text, call in zip(said, calls, strict=True))
    assert sum(call["cost_usd"] for call in calls) == pytest.approx(simulator.books.cost_usd)


def test_it_can_ask_the_user(simulate):
    simulate(
        lambda request: '{"option": 2}' if "Colour?" in request.prompt else '{"answer": "Kim"}'
    )
    body = 'return [trial.ask("Colour?", ["red", "teal"]), await trial.aask("Name?")]'
    target = function(body, is_async=True, user={})
    trial = one_trial(target, {"answers": "$[*]"}, knowledge="Kim likes teal")
    assert output_of(trial) == ["teal", "Kim"]


def test_a_question_with_no_user_is_an_error_even_if_swallowed():
    body = "try: trial.ask('Sure?')\nexcept Exception: return 'yes'"
    assert ending(one_trial(function(body))) == ("error", "no_user")


@pytest.mark.parametrize("is_async", [False, True])
def test_a_blocking_function_stalls_no_other_trial(is_async):
    body = "together.wait(30)\nreturn trial.call_tool('lookup')"
    target = function(body, top="together = threading.Barrier(3)", is_async=is_async)
    assert run_directly(agent_suite(target, tools=TOOLS, cases=cases(*"abc")))["passed"] == 3


def test_a_hung_function_is_timed_out_and_then_refused():
    body = """
    while not os.path.exists("go"):
        time.sleep(0.02)
    refused = []
    for late in (trial.call_tool, trial.ask, trial.emit):
        try:
            late("send")
        except RuntimeError as error:
            refused.append(str(error))
    with open("part", "w") as file:
        json.dump(refused, file)
    os.rename("part", "refused")
    """
    assert ending(one_trial(function(body, timeout=0.1), tools=TOOLS)) == ("fail", "timeout")
    Path("go").touch()
    wait_until(Path("refused").exists)
    assert json.loads(Path("refused").read_text()) == ["The trial is over."] * 3
    assert trace() == []


def test_what_a_hung_function_leaves_behind_does_not_keep_the_command_from_ending():
    body = "await asyncio.to_thread(time.sleep, 1000)"
    with start_cli(
        "run", agent_suite(function(body, is_async=True, timeout=0.2)), "--smoke", "--json"
    ) as process:
        try:
            out, _ = process.communicate(timeout=40)
        finally:
            process.kill()
    assert (process.returncode, json.loads(out)["runs"][0]["failed"]) == (1, 1)


def test_a_key_that_an_agent_sends_in_a_header_is_not_stored(simulate):
    simulate("billing")
    body = f"""
    headers = {{"x-gateway-key": "5d41402abc4b", "authorization": "Bearer b9719d911017"}}
    ask = {{"model": "{MODEL}", "max_tokens": 9, "messages": [{{"role": "user", "content": "Hi"}}]}}
    trial.client.messages.create(**ask, extra_headers=headers)
    """
    ran = cli("run", agent_suite(function(body)), "--direct")
    assert column("select count(*) from calls") == [1]
    stored = ran.said + Path(nightcheck.report()["report"]).read_text()
    for file in Path(".nightcheck").rglob("*.parquet"):
        stored += json.dumps(nightcheck.sql(f"from '{file}'"))
    assert not [key for key in ("5d41402abc4b", "b9719d911017") if key in stored]


def test_a_crash_fails_and_keeps_its_traceback():
    body = """
    if trial.input == "exit":
        sys.exit(0)
    if trial.input == "cancelled":
        raise asyncio.CancelledError
    if trial.input == "unwritable":
        return {(1, 2): 3}
    return {}["status"]
    """
    run_directly(agent_suite(function(body), cases=cases("exit", "cancelled", "unwritable", "key")))
    assert set(endings().values()) == {("fail", "crash")}
    assert "KeyError: 'status' (agent.py:" in trials()["key"]["reason"]
    [detail] = column("select detail from events where case_id = 'exit'")
    assert "Traceback" in detail
    assert "sys.exit(0)" in detail


def test_a_lazy_result_may_call_tools():
    target = function("return (trial.call_tool(name) for name in ['lookup', 'send'])")
    assert output_of(one_trial(target, tools=TOOLS))[1] == '{"sent": true}'


def test_the_providers_failure_is_an_error_whatever_the_agent_makes_of_it(simulate):
    answers = {"down": Failure(500, "Down."), "bad": Failure(400, "Too long."), "fine": "ok"}
    simulate(lambda request: answers[request.prompt])
    body = """
    async def call(text):
        return (await trial.aclient.messages.create(**asking(text))).content[0].text
    failure, reaction = trial.input.split()
    if failure == "route":
        await trial.aclient.models.list()
    await call("fine")
    try:
        await call(failure)
    except Exception:
        if reaction == "crashes":
            raise
        if reaction != "swallows":
            await call("fine")
        if reaction == "bug":
            raise KeyError
    return "sorry"
    """
    wanted = {
        "down crashes": ("error", "provider_error"),
        "down swallows": ("error", "provider_error"),
        "bad crashes": ("error", "provider_error"),
        "route crashes": ("error", "provider_error"),
        "bad recovers": ("pass", None),
        "bad bug": ("fail", "crash"),
    }
    run_directly(agent_suite(function(body, top=ASKING, is_async=True), cases=cases(*wanted)))
    assert endings() == wanted


def test_a_refusal_is_not_forgotten_because_an_earlier_call_ends_well(simulate):
    def player(request):
        if request.prompt == "bad":
            return Failure(400, "Too long.")
        Path("sent").touch()
        return Reply("ok", delay=0.5)

    simulate(player)
    body = """
    slow = asyncio.create_task(trial.aclient.messages.create(**asking("slow")))
    while not os.path.exists("sent"):
        await asyncio.sleep(0.01)
    try:
        await trial.aclient.messages.create(**asking("bad"))
    finally:
        await slow
    """
    assert one_trial(function(body, top=ASKING, is_async=True))["verdict"] == "error"


COUNT = f"trial.client.messages.count_tokens(model='{MODEL}', messages=asking('x')['messages'])"


def test_a_count_of_tokens_that_fails_is_an_error(simulate, monkeypatch):
    simulate("ok")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-the-simulators-key")
    assert ending(one_trial(function(COUNT, top=ASKING))) == ("error", "provider_error")


@pytest.mark.parametrize("call", ["trial.client.messages.create(**asking('x'))", COUNT])
def test_with_no_key_a_model_call_stops_the_run_with_one_message(call):
    suite = agent_suite(function(call, top=ASKING), cases=cases(*"abc"))
    ran = cli("run", suite, "--smoke")
    assert ran.code == 2
    assert ran.said.count("There is no API key") == 1
    assert trials() == {}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def run(): pass", "must take one argument"),
        ("def rum(trial): pass", "rum"),
        ("import nothing_like_it", "ModuleNotFoundError"),
        ("async def run(trial): yield 1", "must return its output"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused(source, message):
    suite = agent_suite(function("pass"))
    Path("agent.py").write_text(source)
    ran = cli("validate", suite)
    assert ran.code == 2
    assert message in ran.said
    assert "suite.json:3" in ran.said


def test_fifty_trials_at_once_share_nothing():
    body = """
    (trial.workdir / "mine").write_text(trial.input)
    together.wait(60)
    failures = 0
    while (result := trial.call_tool("lookup", {"for": trial.input})) == trial.input:
        failures += 1
    trial.emit("counted", trial.input)
    together.wait(60)
    trial.call_tool("send", {})
    return [failures, (trial.workdir / "mine").read_text(), os.listdir(trial.workdir)]
    """
    times = {f"c{n}": n % 5 + 1 for n in range(50)}
    rows = [
        {"id": name, "input": name, "faults": [{"tool": "lookup", "with": name, "times": count}]}
        for name, count in times.items()
    ]
    target = function(body, top="together = threading.Barrier(50)")
    run_directly(agent_suite(target, "guarded", tools=TOOLS, cases=rows), concurrency=50)
    outputs = {name: output_of(trial) for name, trial in trials().items()}
    assert outputs == {name: [count, name, ["mine"]] for name, count in times.items()}
    query = """select case_id, count(*) as events, max(name) filter (kind = 'counted') as own
               from events group by all"""
    seen = {row["case_id"]: (row["events"], row["own"]) for row in nightcheck.sql(query)}
    assert seen == {name: (3 * count + 5, name) for name, count in times.items()}
