import json
from pathlib import Path

import pytest

from support.agents import TOOLS
from support.recordings import agent, tool, user, write_lines
from support.suites import cli, write_files, write_suite

RESCUE = [
    dict(zip(("actor", "kind", "name", "code"), event, strict=False))
    for event in [
        ("agent", "read", "docs/archive/old.md"),
        ("agent", "edit", "src/user.py"),
        ("human", "message"),
        ("agent", "read", "docs/adr/new.md"),
        ("agent", "edit", "src/user.py"),
        ("agent", "edit", "tests/test_user.py"),
        ("app", "permission_request", "pytest -q"),
        ("human", "approval"),
        ("agent", "run", "pytest -q", 0),
        ("agent", "done"),
        ("human", "message"),
        ("agent", "edit", "NOTE.md"),
    ]
]
READ_FIRST = {"trace": {"before": [{"kind": "read", "name": "docs/adr/*"}, {"kind": "edit"}]}}
NOTED = {"files": {"exist": ["NOTE.md"]}}


def suite(*checks, **case):
    requirements = [{"name": f"r{n}", "check": check} for n, check in enumerate(checks, 1)]
    return write_suite(
        target={"kind": "python", "call": "not_on_this_machine:run"},
        cases=[{"id": "a", "input": "Add a field."} | case],
        protocol={
            "planned": [{"kind": "approval", "name": "pytest*"}],
            "requirements": requirements,
        },
    )


def check(suite, lines, *arguments):
    ran = cli("check", suite, "--events", write_lines(lines), "--json", *arguments)
    [trial] = json.loads(ran.out)["trials"]
    return trial | {"code": ran.code}


def test_a_rescue_fails_its_first_attempt_and_passes_at_the_end():
    outputs = write_files("out", {"NOTE.md": "Kept."})
    trial = check(suite(READ_FIRST, NOTED), RESCUE, "--outputs", outputs)
    assert (trial["first_attempt_end"], trial["verdict"], trial["code"]) == (3, "fail", 1)
    assert trial["final_verdict"] == "pass"
    ledger = [(each["seq"], each["planned"]) for each in trial["interventions"]]
    assert ledger == [(3, False), (8, True), (11, False)]


@pytest.mark.parametrize(("kept", "verdict"), [({"a.py": "a"}, "fail"), ({}, "pass")])
def test_what_a_whole_workdir_lacks_was_deleted(kept, verdict):
    fixture = write_files("repo", {"a.py": "a", "b.py": "b", "empty": ""})
    outputs = write_files("out", {"NOTE.md": "Kept.", "empty": ""} | kept)
    needs_b = suite({"files": {"exist": ["b.py"]}}, fixture=fixture)
    trial = check(needs_b, RESCUE[3:5], "--outputs", outputs)
    assert (trial["verdict"], "b.py" in str(trial["gaps"])) == (verdict, bool(kept))


def test_a_record_that_never_met_the_cases_fault_shows_nothing():
    case = {"id": "a", "input": "x", "faults": [{"tool": "lookup", "inject": "timeout"}]}
    faulty = write_suite(tools=TOOLS, checks=["guarded"], cases=[case])
    result = {"actor": "tool", "kind": "tool_result", "name": "lookup"}
    assert check(faulty, [result])["cause"] == "fault_not_fired"
    assert check(faulty, [result | {"kind": "tool_error"}])["verdict"] == "pass"
    own_slip = result | {"kind": "tool_error", "code": "bad_call"}
    assert check(faulty, [own_slip])["cause"] == "fault_not_fired"


def test_without_outputs_the_files_are_neither_golden_nor_absent():
    golden = write_files("golden", {"NOTE.md": "Kept."})
    trial = check(suite(NOTED, golden=golden), RESCUE[3:5])
    assert (trial["checks"][0]["status"], trial["code"]) == ("unknown", 3)


@pytest.mark.parametrize(
    ("header", "status", "code"),
    [([], "unknown", 3), ([{"complete": False}], "unknown", 3), ([{"complete": True}], "fail", 1)],
)
def test_a_missing_read_fails_only_in_a_complete_record(header, status, code):
    trial = check(suite(READ_FIRST), [*header, RESCUE[1], RESCUE[9]])
    assert (trial["checks"][0]["status"], trial["code"]) == (status, code)


def test_the_terminal_shows_both_verdicts_and_the_ledger_and_no_result_twice():
    said = cli("check", suite(READ_FIRST, NOTED), "--events", write_lines(RESCUE)).said
    assert "The first attempt ended at event 3: fail." in said
    assert "At the end: error" in said
    assert 'event 3: corrective message, repairs "r1" event 8: planned approval, stale' in said
    assert said.count("unknown in expectations: r2") == 1


def test_an_opening_request_is_no_correction():
    trial = check(suite(READ_FIRST), [RESCUE[2], *RESCUE[3:10]])
    assert (trial["verdict"], trial["first_attempt_end"]) == ("pass", 8)


def test_a_relabelled_event_keeps_what_it_was():
    Path("labels.yaml").write_text("3: {actor: app, why: a hook wrote this}\n")
    trial = check(suite(READ_FIRST), RESCUE, "--relabel", "labels.yaml")
    assert trial["first_attempt_end"] == 10
    assert trial["events"][2]["relabelled"] == 'actor was "human": a hook wrote this.'


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        ("13: {kind: review, why: x}", 'labels.yaml:1: There is no event "13"'),
        ("3: {kind: review}", '"why" is missing'),
        ("3: {planned: true, why: x}", 'Unknown key "planned"'),
        ("3: {actor: human, why: x}", "changes nothing"),
    ],
)
def test_bad_labels_are_refused(labels, said):
    Path("labels.yaml").write_text(labels)
    ran = cli("check", suite(NOTED), "--events", write_lines(RESCUE), "--relabel", "labels.yaml")
    assert (ran.code, said in ran.said) == (2, True), ran.said


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"actor": "human", "kind": "message", "planned": true}', "protocol.planned"),
        ('{"actor": "humann", "kind": "message"}', 'Did you mean "human"?'),
        ('{"actor": "human"}', '"kind" is missing'),
        ('{"actor": "human", "actor": "app", "kind": "stop"}', "already on line 3"),
        ('{"actor": "human", "kind": "stop", "seq": 5}', "Is an event missing?"),
        ('{"actor": "human", "kind":', "not valid JSON"),
    ],
)
def test_a_bad_line_is_named(line, said):
    Path("e.jsonl").write_text(f"{json.dumps(RESCUE[0])}\n\n{line}\n")
    ran = cli("check", suite(NOTED), "--events", "e.jsonl")
    assert (ran.code, ran.err[:10], said in ran.said) == (2, "e.jsonl:3:", True), ran.said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    Path("e.txt").write_bytes("\r\n\r\n".join(map(json.dumps, RESCUE)).encode(encoding))
    saved = cli("check", suite(READ_FIRST), "--events", "e.txt")
    assert saved.code == 1
    assert saved == cli("check", suite(READ_FIRST), "--events", write_lines(RESCUE))


@pytest.mark.parametrize(("found", "guarded"), [("{}", "pass"), ("Error: no such user", "fail")])
def test_calls_and_guarded_work_on_chat_messages(found, guarded):
    tools = {"look": {"returns": {}}, "send": {"effect": True, "needs": ["look"], "returns": {}}}
    file = write_suite(tools=tools, checks=[{"calls": {"send": 1}}, "guarded"])
    trial = check(file, [user("Go"), *tool("look", found), *tool("send"), agent("Sent.")])
    assert [each["status"] for each in trial["checks"]] == ["pass", guarded]
