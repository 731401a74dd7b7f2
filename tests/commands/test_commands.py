import csv
import io
import json
from pathlib import Path

import pytest

import nightcheck
from nightcheck.fixtures.players import example_player
from support.suites import (
    LONG_RULES,
    cli,
    column,
    numbered_cases,
    run_directly,
    start_cli,
    write_suite,
)


def test_init_gives_a_suite_that_runs(simulate):
    simulate(example_player())
    assert cli("init").code == 0
    ran = cli("run", "evals/suite.yaml", "--direct", "--variant", "default")
    assert ran.code == 0
    assert ran.out.index("Worst cases") < ran.out.index("Pass rate")
    assert "simulated" in ran.out.lower()


def test_init_overwrites_nothing():
    Path("evals").mkdir()
    Path("evals/rules.md").write_text("mine")
    assert cli("init").code == 2
    assert [(file.name, file.read_text()) for file in Path("evals").iterdir()] == [
        ("rules.md", "mine")
    ]


def test_validate_calls_nothing_and_its_estimate_is_near(simulate):
    simulator = simulate("billing")
    suite = write_suite(target={"system": LONG_RULES}, cases=numbered_cases(5), repeats=10)
    [estimate] = json.loads(cli("validate", suite, "--json").out)["runs"]
    assert simulator.books.calls == 0
    row = run_directly(suite)
    assert estimate["calls"] == row["calls"]
    assert estimate["cost_usd"] == pytest.approx(row["cost_usd"], rel=0.25)
    assert estimate["most_cost_usd"] > row["cost_usd"]


def test_a_bad_suite_among_good_ones_stops_all_before_any_call(simulate):
    simulator = simulate("billing")
    ran = cli("run", write_suite(), write_suite("bad.json", repeat=3), "--direct")
    assert (ran.code, simulator.books.calls) == (2, 0)
    assert ran.err.startswith("bad.json:")
    assert 'Did you mean "repeats"?' in ran.err


@pytest.mark.parametrize(
    "flags", [("--case", "c9"), ("--tag", "x"), ("--variant", "x"), ("--repeats", 0)]
)
def test_a_choice_that_matches_nothing_is_bad_input(simulate, flags):
    simulate("billing")
    assert cli("run", write_suite(), "--direct", *flags).code == 2


def test_an_empty_case_file_is_bad_input():
    Path("cases.csv").touch()
    ran = cli("run", write_suite(cases="cases.csv"), "--direct")
    assert (ran.code, "cases.csv has no cases" in ran.err) == (2, True)


def test_every_variant_runs_and_only_unfiltered_runs_are_whole(simulate):
    simulate("billing")
    suite = write_suite(variants={"small": {"model": "claude-haiku-5-5"}})
    rows = nightcheck.run(suite, direct=True)["runs"]
    assert [(row["variant"], row["whole"]) for row in rows] == [("default", True), ("small", True)]
    assert column("select model from calls order by started_at")[1] == "claude-haiku-5-5"
    assert not run_directly(suite, variant="small", case="a")["whole"]
    assert not run_directly(suite, variant="small", smoke=True)["whole"]


def test_json_is_alone_on_stdout_and_is_the_row_of_run_stats(simulate):
    simulate("billing")
    Path("noisy.py").write_text("print('loaded')\ndef check():\n    print('hi')\n    return True")
    ran = cli("run", write_suite(checks=[{"python": "noisy:check"}]), "--smoke", "--json")
    [printed], [stored] = json.loads(ran.out)["runs"], nightcheck.sql("from run_stats")
    assert printed == stored


def test_the_summary_says_what_was_answered_instead(simulate):
    answers = iter(["cards"] * 7 + ["fraud"] * 3)
    simulate(lambda _: next(answers))
    ran = cli("run", write_suite(repeats=10), "--direct")
    assert ran.code == 1
    assert "cards ×7, fraud ×3" in ran.out


def test_sql_prints_each_format():
    query = "select 'a,\"b' as text, -2 as n, null as gap"
    assert json.loads(cli("sql", query, "--format", "json").out) == [
        {"text": 'a,"b', "n": -2, "gap": None}
    ]
    assert cli("sql", query, "--format", "csv").out == 'text,n,gap\r\n"a,""b",-2,\r\n'
    assert cli("sql", query).out.splitlines()[2].split() == ['a,"b', "-2", "NULL"]


def test_a_formula_stays_text_in_a_spreadsheet():
    out = cli("sql", "select '=SUM(A1)', '-1+2', '-12'", "--format", "csv").out
    assert list(csv.reader(io.StringIO(out)))[1] == ["'=SUM(A1)", "'-1+2", "-12"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("sql", "from trails"), "trials"),
        (("report",), "no runs"),
        (("drift",), "no runs"),
        (("validate", "gone.yaml"), "gone.yaml"),
        (("init", "modle"), 'Did you mean "model"'),
        (("rnu",), 'Did you mean "run"'),
    ],
)
def test_a_mistake_gets_a_message_and_exit_code_2(arguments, said):
    ran = cli(*arguments)
    assert ran.code == 2
    assert said in ran.err


def test_a_locale_that_cannot_spell_an_answer_ends_nothing(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    commands = [
        start_cli("sql", "select chr(233) as a", "--format", each, encoding="utf-8")
        for each in ("table", "csv")
    ]
    assert [each.communicate()[0].split()[-1] for each in commands] == [r"\xe9", "é"]


def test_a_target_that_lacks_its_kind_is_told_which():
    ran = cli("validate", write_suite(target={"call": "agent:run"}))
    assert (ran.code, 'needs "kind: python"' in ran.said) == (2, True)
