import json
from pathlib import Path

import pytest

from support.suites import cli, write_files, write_suite

TARGET = {"kind": "skill", "output_file": "out.json"}


@pytest.fixture
def suite():
    write_files("golden", {"out.json": '{"ok": true}'})
    cases = [{"id": "a", "input": "x", "golden": "golden"}, {"id": "b", "input": "y"}]
    return write_suite(
        target=TARGET, cases=cases, checks=[{"value": {"at": "$.ok", "equals": True}}]
    )


def test_golden_folders_are_checked_with_no_key_and_no_home(suite):
    ran = cli("check", suite)
    assert (ran.code, ran.out.split()[:2]) == (0, ["PASS", "a"])
    assert "golden folder: b" in ran.out
    assert not Path(".nightcheck").exists()


@pytest.mark.parametrize(
    ("files", "code", "cause"),
    [
        ({"out.json": '{"ok": true}'}, 0, None),
        ({"out.json": '{"ok": 1}'}, 1, "value"),
        ({"other.json": '{"ok": true}'}, 1, "no_output"),
        ({"out.json": '{"ok": true} {"ok": false}'}, 3, "unknown_evidence"),
    ],
)
def test_any_folder_of_outputs_can_be_checked(suite, files, code, cause):
    ran = cli("check", suite, "--case", "b", "--outputs", write_files("tried", files), "--json")
    [trial] = json.loads(ran.out)["trials"]
    assert (ran.code, trial["case_id"], trial["cause"]) == (code, "b", cause)


def test_a_reply_is_checked_from_output_txt():
    write_files("tried", {"output.txt": "cards\n", "notes.md": "billing"})
    ran = cli("check", write_suite(), "--outputs", "tried")
    assert (ran.code, 'Expected "billing", got "cards".' in ran.out) == (1, True)


@pytest.mark.parametrize(
    "flags", [("--case", "b"), ("--outputs", "golden"), ("--case", "a", "--outputs", "gone")]
)
def test_nothing_to_check_is_bad_input(suite, flags):
    assert cli("check", suite, *flags).code == 2


def test_the_skill_starter_passes_its_own_golden_files():
    assert cli("init", "skill", "mine").code == 0
    ran = cli("check", "mine/suite.yaml")
    assert (ran.code, ran.out.count("PASS")) == (0, 4)


@pytest.mark.parametrize(
    ("checks", "code"), [(["equals", "judge"], 0), ([{"forbid": "bill"}, "judge"], 1), ([], 3)]
)
def test_the_free_layers_decide_and_a_judge_alone_leaves_it_open(checks, code):
    write_files("golden", {"output.txt": "billing"})
    case = {"input": "x", "expected": "billing", "facts": ["A queue"], "golden": "golden"}
    ran = cli("check", write_suite(cases=[case], checks=checks))
    assert (ran.code, "The judge was not asked" in ran.out) == (code, True)
