from pathlib import Path
from xml.etree import ElementTree

from nightcheck.fixtures.simulator import Failure
from support.suites import cli, numbered_cases, write_suite

CI_FILES = ("--junit", "out/junit.xml", "--markdown", "out/summary.md")


def outcomes():
    root = ElementTree.parse("out/junit.xml").getroot()
    return root, [
        (case.get("classname"), case.get("name"), *(child.tag for child in case))
        for case in root.iter("testcase")
    ]


def test_junit_keeps_failures_and_errors_apart_and_parses_whatever_was_said(store, trial):
    odd = '\x00\x1b[2J \ud800 \uffff ]]> <&"'
    down = {"verdict": "error", "cause": "timeout", "reason": odd}
    trials = [trial("fine", 1, "right"), trial("down", 1, None, **down)]
    trials += [trial("mixed\x07", 1, odd), *(trial("mixed\x07", n, None, **down) for n in (2, 3))]
    store(trials, status="stopped", stopped_because=odd)
    assert cli("report", *CI_FILES).code == 0
    root, cases = outcomes()
    assert [case[1:] for case in cases] == [
        *(("down", "error"), ("fine",), (r"mixed\x07", "failure"), ("(run)", "error"))
    ]
    assert [root.get(total) for total in ("tests", "failures", "errors")] == ["4", "1", "2"]
    message = root.find(".//failure").get("message")
    assert message.startswith(r"0 of 1 passed, 2 errors: expected right, got \x00\x1b[2J")
    assert message.endswith(']]> <&"')
    assert Path("out/summary.md").read_text("utf-8").startswith("## Gate missed: routing")


def test_the_files_hold_a_missed_gate_a_stop_and_what_never_ran(simulate):
    simulator = simulate(lambda asked: Failure(401, "No.") if "0" in asked.prompt else "cards")
    suites = [
        write_suite("one.json", name="one"),
        write_suite("two.json", name="two", cases=numbered_cases(1)),
        write_suite("three.json", name="three"),
    ]
    refused = cli("run", *suites, "--direct", "--junit", ".")
    assert (refused.code, simulator.requests) == (2, [])
    assert "Name another file with --junit" in refused.said

    assert cli("run", *suites, "--direct", *CI_FILES).code == 2
    _, cases = outcomes()
    assert {("one", "a", "failure"), ("two", "(run)", "error"), ("three", "(run)", "error")} <= {
        *cases
    }
    lines = Path("out/summary.md").read_text("utf-8").splitlines()
    assert [line.split(" ·")[0] for line in lines if line.startswith("## ")] == [
        *("## Gate missed: one", "## Couldn't tell: two", "## Couldn't tell: three")
    ]
