import json

import pytest

import nightcheck
from nightcheck.warehouse.home import Home
from support.history import store_night
from support.suites import cli


def store(run_id, cases, **options):
    store_night(Home.find(None), cases, run_id=run_id, **options)


def alike(count, results):
    return {f"c{n:02}": results for n in range(count)}


def test_runs_are_paired_by_id_and_content_and_shown_side_by_side():
    good, bad = (10, 0, 0), (0, 10, 0)
    store(
        "old",
        alike(8, good) | {"up": (7, 3, 0), "gone": bad, "edit": bad, "down": good, "flat": good},
        prompt_hash="aaa",
        settings='{"max_tokens": 50, "cache": "5m"}',
    )
    store(
        "new",
        alike(8, bad)
        | {"up": (8, 0, 2), "added": good, "edit": good, "down": (0, 0, 10), "flat": good},
        case_hashes={"edit": "other"},
        model="other-model",
        prompt_hash="bbb",
        settings='{"max_tokens": 9, "cache": "5m"}',
        simulated=True,
        cache_hit_rate=0.5,
        seconds=2.0,
    )
    answer = nightcheck.compare("old", "ne")
    left_out = {"only_before": 1, "only_after": 1, "edited": 1, "unjudged": 1}
    assert answer["cases"] == {"paired": 10} | left_out
    assert answer["pass_rate"]["difference"] == pytest.approx(-0.77)
    assert [change["what"] for change in answer["differences"]] == ["model", "prompt", "max_tokens"]
    fell, *_, rose = answer["moved"]
    assert (fell["answer_before"], fell["answer_after"]) == ("right", "wrong")
    assert (rose["answer_before"], rose["answer_after"]) == ("wrong", "right")
    assert json.loads(cli("compare", "old", "new", "--json").out) == answer

    ran = cli("compare", "old", "new")
    assert ran.code == 0
    for words in (
        "differs prompt: aaa → bbb",
        "errors 0 12",
        "cache hits 90% 50%",
        "median time 1.00 s 2.00 s",
        "Pass rate 97% → 20%: -77.0 points",
        "c00: 10/10 → 0/10, p < 0.001, more than chance",
        "up: 7/10 → 8/8 and 2 errors, p = 0.216, could be chance",
        "Run new is simulated and the other is not",
        "left out of the pass rates: 2 in the paired cases",
        "The second run is worse, by",
    ):
        assert words in ran.said
    assert nightcheck.compare("new", "old")["verdict"] == "better"


def test_no_difference_shown_is_not_called_the_same_and_does_not_hide_a_broken_case():
    store("a", alike(20, (10, 0, 0)))
    store("b", alike(20, (10, 0, 0)) | {"c00": (0, 10, 0), "c01": (5, 5, 0)}, cost_per_call=None)
    ran = cli("compare", "a", "b")
    assert ran.code == 0
    assert "unknown" in ran.said
    assert "c01: 10/10 → 5/10, p = 0.033, could be chance" in ran.said
    assert "does not make the runs the same" in ran.said
    assert ran.said.endswith("1 case did move by more than chance.")


def test_a_small_slide_of_these_very_cases_is_mentioned():
    store("a", alike(12, (10, 0, 0)))
    store("b", alike(12, (9, 1, 0)))
    answer = nightcheck.compare("a", "b")
    assert answer["verdict"] == "not_shown"
    assert "On these very cases, the pass rate did move" in answer["conclusion"]


def test_nothing_to_pair_is_undecided_and_an_unknown_run_is_bad_input():
    store("a", {"x": (1, 0, 0)})
    store("b", {"y": (1, 0, 0)})
    ran = cli("compare", "a", "b")
    assert (ran.code, "Nothing can be compared" in ran.said) == (3, True)
    assert cli("compare", "a", "zzz").code == 2
