import json
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import nightcheck
from support.suites import CHECKOUT, cli, write_files, write_suite

EXAMPLE = CHECKOUT / "fixtures/examples/audit"
LEASE = "Rent is due monthly.\nRent is due monthly.\nPets are not allowed.\nNotice is 30 days.\n"
REVIEW = {
    "risk": "high",
    "clauses": {
        "c1": {
            "kind": "duty",
            "source": {"doc": "lease.txt", "row": 1, "text": "Rent is due monthly."},
        },
        "c2": {
            "kind": "duty",
            "source": {"doc": "lease.txt", "row": 4, "text": "Notice is 30 days."},
        },
        "c3": {
            "kind": "ban",
            "source": {"doc": "lease.txt", "row": 3, "text": "Pets are not allowed"},
        },
    },
    "ranking": ["c3", "c1"],
    "missing": [{"topic": "There is no deposit.", "searched": ["deposit", "bond"]}],
    "term": {"value": "undetermined", "reason": "No end date is given."},
    "gaps": ["term"],
}
SUMMARY = "- c1: duty (lease.txt:1)\n- c2: duty (lease.txt:4)\n- c3: ban (lease.txt:3)\n"
LAX = {"files": {"exist": ["review.json"]}}


def review_suite(*checks):
    write_files("docs", {"lease.txt": LEASE, "copy.txt": LEASE, "rules.txt": "Be quiet.\n"})
    write_files("golden", {"review.json": json.dumps(REVIEW), "summary.md": SUMMARY})
    return write_suite(
        target={"kind": "skill", "output_file": "review.json"},
        cases=[{"id": "a", "input": "x", "fixture": "docs", "golden": "golden"}],
        checks=list(checks),
    )


def answer_suite(text, *checks, **case):
    write_files("golden", {"output.txt": text})
    cases = [{"id": "a", "input": "x", "golden": "golden"} | case]
    return write_suite(cases=cases, checks=list(checks))


def survivors(answer):
    return [mutant for mutant in answer["mutants"] if mutant["caught_by"] is None]


def identities(answer):
    return [(each["case_id"], each["mutation"], each["detail"]) for each in answer["mutants"]]


def pasted(answer):
    suggestions = dict.fromkeys(mutant["suggestion"] for mutant in survivors(answer))
    return YAML(typ="safe").load("".join(suggestions))


@pytest.fixture(scope="module")
def example():
    return nightcheck.mutate(EXAMPLE / "suite.yaml")


def test_the_example_kills_every_mutant_in_the_layer_meant_for_it(example):
    assert (survivors(example), example["exit_code"]) == ([], 0)
    layers = {}
    for mutant in example["mutants"]:
        layers.setdefault(mutant["mutation"], set()).add(mutant["caught_by"])
    assert len(layers) >= 18
    assert layers["cut_off_json"] == layers["wrong_type"] == {"shape"}
    assert layers["shifted_line"] == layers["false_absence"] == {"invariants"}
    assert layers["flipped_enum"] == {"expectations"}
    assert layers["fabricated_anchor"] == layers["contradicting_view"] == {"agreement"}


@pytest.mark.parametrize(
    ("keyword", "kind"),
    [
        ("schema", "wrong_type"),
        ("unique", "doubled_id"),
        ("references", "dangling_id"),
        ("quotes", "shifted_line"),
        ("absence", "false_absence"),
        ("hatches", "hatch_without_note"),
        ("value", "flipped_enum"),
        ("agreement", "contradicting_view"),
    ],
)
def test_without_a_check_its_mutants_stay_and_survive_with_a_remedy(example, keyword, kind):
    shutil.copytree(EXAMPLE, "audit")
    suite = YAML(typ="safe").load(EXAMPLE / "suite.yaml")
    for holder in (suite, *suite["cases"]):
        holder["checks"] = [check for check in holder["checks"] if keyword not in check]
    Path("audit/less.json").write_text(json.dumps(suite))
    answer = nightcheck.mutate("audit/less.json", case="ledger")
    assert identities(answer) == [each for each in identities(example) if each[0] == "ledger"]
    assert answer["exit_code"] == 1
    assert kind in {mutant["mutation"] for mutant in survivors(answer)}
    assert keyword in {name for check in pasted(answer) for name in check}


def test_pasting_the_suggestions_kills_all_survivors_of_another_shape():
    before = nightcheck.mutate(review_suite(LAX))
    assert len({mutant["mutation"] for mutant in survivors(before)}) >= 16
    suite = review_suite(LAX, *pasted(before))
    assert nightcheck.check(suite)["exit_code"] == 0
    after = nightcheck.mutate(suite)
    assert (identities(after), after["exit_code"]) == (identities(before), 0)


def test_a_moved_citation_never_lands_on_the_same_text():
    details = [detail for *_, detail in identities(nightcheck.mutate(review_suite(LAX)))]
    assert "$.clauses.c1.source cites line 3 of lease.txt, not 1" in details
    assert "$.clauses.c1.source cites rules.txt, not lease.txt" in details


def test_a_dropped_finding_leaves_no_trace_for_other_checks_to_stumble_on():
    ranked = {"references": {"from": "$.ranking[*]", "to": "$.clauses[~]"}}
    cited = {"evidence": "$.clauses[*].source", "fields": {"file": "doc", "line": "row"}}
    suite = review_suite(ranked, {"agreement": {"views": ["summary.md"]} | cited})
    kinds = [mutant["mutation"] for mutant in survivors(nightcheck.mutate(suite))]
    assert kinds.count("dropped_finding") == 3
    assert kinds.count("shifted_line") == 2
    assert not {"dangling_id", "fabricated_anchor"} & set(kinds)


@pytest.mark.parametrize(
    "text",
    ["billing\n", '{"queue": "billing", "amount": 12.5, "urgent": false}', '["billing"]', "42"],
)
def test_a_plain_answer_is_changed_and_equals_catches_it(text):
    expected = json.loads(text) if text[0] in "[{" else text.strip()
    answer = nightcheck.mutate(answer_suite(text, expected=expected))
    assert answer["exit_code"] == 0
    assert {"changed_answer", "changed_value"} & {each["mutation"] for each in answer["mutants"]}


def test_a_warning_kills_nothing():
    suite = answer_suite("billing", {"equals": {"severity": "warning"}}, expected="billing")
    answer = nightcheck.mutate(suite)
    assert len(survivors(answer)) == len(answer["mutants"]) == 2
    assert pasted(answer) == [{"equals": {}}]


def test_a_check_that_breaks_kills_nothing():
    Path("own.py").write_text("def queue(output):\n    return {'billing': True}[output]")
    answer = nightcheck.mutate(answer_suite("billing", {"python": "own:queue"}))
    assert answer["exit_code"] == 1


def test_golden_files_that_fail_are_bad_input():
    ran = cli("mutate", answer_suite("sales", expected="billing"))
    assert ran.code == 2
    assert 'case "a" do not pass (equals): Expected "billing", got "sales".' in ran.said


def test_no_golden_folder_is_bad_input():
    ran = cli("mutate", write_suite())
    assert ran.code == 2
    assert 'Give case "a" a "golden" folder' in ran.said


def test_golden_files_that_yield_no_mutant_are_not_a_success():
    write_files("code", {"a.py": "a = 1\n", "b.py": "b = 2\n"})
    cases = [{"id": "a", "input": "x", "golden": "code"}]
    ran = cli("mutate", write_suite(cases=cases, checks=[{"files": {"exist": ["a.py"]}}]))
    assert ran.code == 3
    assert "No mutants" in ran.said


def test_the_terminal_shows_the_table_and_then_survivors_with_their_checks():
    ran = cli("mutate", review_suite({"value": {"at": "$.risk", "equals": "high"}}))
    assert ran.code == 1
    assert ran.said.startswith("mutation shape expectations survived cut_off_json 1 - -")
    assert "SURVIVED a missing_view: summary.md is not written Add to the checks" in ran.said
    assert json.loads((Path("golden") / "review.json").read_text()) == REVIEW
