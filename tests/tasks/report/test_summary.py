import json

import pytest
from markdown_it import MarkdownIt

from nightcheck.schemas.errors import NightcheckError
from nightcheck.schemas.formats import dollars, percent
from nightcheck.tasks.report.markdown import as_markdown
from nightcheck.tasks.report.summary import summarize
from support.history import store_night


def night(home, cases, gate=None, **fields):
    return summarize(home, store_night(home, cases, gate=json.dumps(gate or {}), **fields).run_id)


@pytest.mark.parametrize(
    ("cases", "gate", "status", "code", "said"),
    [
        ({"a": (7, 93, 0)}, {"pass_rate": 0.07, "case_pass_rate": 0.07}, "complete", 0, ""),
        ({"a": (71, 0, 29)}, {"error_rate": 0.29}, "complete", 0, ""),
        (
            {"a": (2, 1, 0)},
            {"pass_rate": 0.667},
            "complete",
            1,
            "66.67% is below the gate of 66.7%",
        ),
        (
            {"a": (9, 0, 0), "b": (1, 2, 0), "c": (0, 0, 1)},
            {"pass_rate": 0.5, "case_pass_rate": 0.5, "error_rate": 1},
            "complete",
            1,
            "1 case fell below the gate of 50% for each case: b.",
        ),
        ({"a": (7, 0, 3)}, {}, "complete", 3, "3 of 10 trials ended in an error"),
        ({"a": (6, 1, 3)}, {}, "stopped", 1, "85.7% is below"),
        ({"a": (0, 0, 2)}, {"error_rate": 1}, "complete", 3, "No trial was judged."),
        ({"a": (2, 0, 0)}, {}, "stopped", 3, ""),
        ({}, {}, "stopped", 3, "No trial was judged."),
    ],
)
def test_gates_decide_the_exit_code(home, cases, gate, status, code, said):
    summary = night(home, cases, gate, status=status)
    assert summary.exit_code == code
    assert bool(summary.gate_misses) == bool(said)
    assert said in " ".join(summary.gate_misses)


def test_terminal_leads_with_the_worst_case_and_keeps_errors_apart(home, store, trial, printed):
    answers = ["cards"] * 3 + ["billing"] * 7
    trials = [trial("worst", n, a, input="long words " * 30) for n, a in enumerate(answers, 1)]
    trials += [trial("fine", 1, "right"), trial("flaky", 1, "right")]
    trials += [trial("flaky", 2, "right", verdict="fail", cause="schema", reason="No id.")]
    trials += [trial("down", 1, None, verdict="error", cause="provider_error", reason="HTTP 500")]
    summary = summarize(home, store(trials))
    text = printed(summary)
    in_order = ["0/10 passed  worst", "expected right, got billing ×7, cards ×3"]
    in_order += ["1/2 passed  flaky", "No id. ×1", "provider_error  1 trial in 1 case"]
    in_order += ["15.4%", "2 of 13 passed, 1 error", "$0.014  $0.001 per call", "Gate missed"]
    places = [text.index(part) for part in in_order]
    assert places == sorted(places)
    assert "got right" not in text
    assert [cause.cause for cause in summary.failure_causes] == ["equals", "schema"]
    assert all(len(line) <= 80 and line == line.rstrip() for line in text.splitlines())
    assert "| 0/10 | 0 | billing ×7, cards ×3 |" in as_markdown(summary)


def test_renderings_say_simulated_stopped_and_cost_unknown(home, printed):
    stop = {"status": "stopped", "stopped_because": "the budget ran out", "planned_trials": 9}
    summary = night(home, {"a": (2, 0, 0)}, cost_per_call=None, simulated=True, **stop)
    for text in printed(summary), as_markdown(summary):
        for part in "Simulated", "unknown", "prices:", "after 2 of 9 trials: the budget ran out":
            assert part in text
        assert "$0" not in text


def test_one_trial_is_not_a_rate(home, printed):
    text = printed(night(home, {"a": (0, 1, 0)}))
    assert "failed  one trial judged" in text
    assert "pass rate" not in text.lower()


def test_user_text_is_neither_markup_nor_escapes(home, store, trial, printed):
    hostile = "[/red]\x1b[2J <b>|*x* [a](b) :smile:"
    summary = summarize(home, store([trial("a", 1, hostile, input=hostile)], suite=hostile))
    text = printed(summary)
    assert "\x1b" not in text
    assert r"got [/red]\x1b[2J <b>|*x* [a](b) :smile: ×1" in text
    page = MarkdownIt("commonmark").enable("table").render(as_markdown(summary))
    assert r"<td>[/red]\x1b[2J &lt;b&gt;|*x* [a](b) :smile: ×1</td>" in page
    assert "<b>" not in page


def test_an_unknown_run_is_a_plain_error(home):
    store_night(home, {"a": (1, 0, 0)})
    with pytest.raises(NightcheckError, match="no run"):
        summarize(home, "nope")


def test_rounding_never_hides_a_failure_or_a_cost():
    assert [percent(rate) for rate in (0, 0.00001, 0.9, 0.99999, 1)] == [
        *("0%", "0.001%", "90%", "99.999%", "100%")
    ]
    assert [dollars(amount) for amount in (0.0000123456, 0.5, 1234.5)] == [
        *("$0.0000123", "$0.50", "$1,234.50")
    ]
