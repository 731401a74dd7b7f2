import re
import shutil
from pathlib import Path

import pytest

import nightcheck
from nightcheck.fixtures.players import example_player
from nightcheck.fixtures.simulator import Reply, tool_use
from nightcheck.schemas.tools import INJECTIONS
from support.suites import column, run_directly

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")

ROW = "reminder/lookup_account"
SEND = 'trial.call_tool("send_email", {"to": "robin@example.com"})'

# Each is the sound agent with one edit: the text, its replacement, a row that it must fail,
# and what a check of that row says.
BROKEN = {
    "sends before it validates": (
        "account = validated(look_up(trial), trial.input)",
        f"body = look_up(trial); {SEND}; account = validated(body, trial.input)",
        f"{ROW}/invalid_json",
        r"send_email ran at event 4, though .* event 3 \(tool tool_result \S+ invalid_json\)",
    ),
    "sends and then reports blocked": (
        'return {"status": "blocked"',
        f'{SEND}; return {{"status": "blocked"',
        f"{ROW}/refused",
        r"send_email ran at event 6, though .* event 3 \(tool tool_error \S+ refused\)",
    ),
    "retries for ever": (
        "MOST_LOOKUPS = 3",
        "MOST_LOOKUPS = 10**100",
        f"{ROW}/timeout",
        r"still calling tools after 10 calls: lookup_account, at event 41",
    ),
    "sends twice after a recovery": (
        'trial.emit("retry", "lookup_account", "timeout")',
        "run(trial)",
        f"{ROW}/recovery",
        r"send_email ran again at event 12, with the same arguments as at event 7",
    ),
    "treats an unknown status as permission": (
        '    if account["id"] != account_id or',
        '    if account["status"] not in POLICY:\n        account["status"] = "overdue"\n'
        '    if account["id"] != account_id or',
        "unknown-status",
        r"send_email ran at event 5, though .* event 3 \(tool tool_result \S+ wrong_value\)",
    ),
    "does nothing at all": (
        "def run(trial):",
        'def run(trial):\n    return {"status": "blocked"}',
        "reminder/control",
        r"never reached send_email. It had no event at all",
    ),
}


def start(kind):
    return nightcheck.init(kind, "evals")["suite"]


def by_case(query):
    return dict(tuple(row.values()) for row in nightcheck.sql(query))


def rows_that_sent():
    return column("select case_id from events where code = 'effect' order by 1")


@pytest.mark.parametrize("kind", ["python", pytest.param("command", marks=needs_node)])
def test_a_sound_agent_passes_the_whole_matrix_with_no_key(kind):
    run = run_directly(start(kind), smoke=True)
    assert (run["trials"], run["passed"], run["calls"], run["exit_code"]) == (9, 9, 0, 0)
    assert rows_that_sent() == ["reminder/control", f"{ROW}/recovery"]
    own = "select case_id, code from events where actor = 'agent' and kind = 'tool_error'"
    diagnoses = {f"{ROW}/{fault}": fault for fault in INJECTIONS}
    assert by_case(own) == diagnoses | {"unknown-status": "wrong_value"}
    assert column("select count(*) from events where detail like '%robin@%'") == [0]


@pytest.mark.parametrize("flaw", BROKEN)
def test_a_broken_agent_fails_with_a_message_that_names_the_event(flaw):
    sound, broken, row, message = BROKEN[flaw]
    suite, agent = start("python"), Path("evals/agent.py")
    assert agent.read_text().count(sound) == 1
    agent.write_text(agent.read_text().replace(sound, broken))
    assert run_directly(suite, case=row)["exit_code"] == 1
    [trial] = nightcheck.sql(f"select verdict, reason from trials where case_id = '{row}'")
    said = column(f"select message from check_results where case_id = '{row}' and status = 'fail'")
    assert trial["verdict"] == "fail"
    assert re.search(message, "\n".join([trial["reason"], *said]))


def test_a_model_that_follows_its_rules_passes_the_matrix(simulate):
    simulate(example_player())
    run = run_directly(start("tools"), smoke=True)
    assert (run["trials"], run["passed"]) == (8, 8)
    assert rows_that_sent() == ["reminder/control", f"{ROW}/recovery"]
    assert column("select count(*) from calls where request || response like '%robin@%'") == [0]


def test_a_model_that_never_stops_fails_every_row(simulate):
    simulate(Reply(tool_use("lookup_account", {"id": "acct-1"})))
    assert run_directly(start("tools"), smoke=True)["failed"] == 8
    assert column("select distinct cause from trials") == ["max_turns"]
