import pytest

from nightcheck.tasks.report.summary import summarize

REASONS = ["No call carried", "too short", "differs", "again", "small share", "does not cache"]


def call(prefix, fresh, read=0, written=0, **fields):
    tokens = {"input_tokens": fresh, "cache_read_tokens": read, "cache_write_tokens": written}
    return {"prefix_hash": prefix, **tokens, **fields}


@pytest.mark.parametrize(
    ("calls", "reasons"),
    [
        ([call(None, 5000)] * 4, ["No call carried"]),
        ([call("p", 300)] * 4, ["too short"]),
        ([call("p", 9000)] * 4, ["too short", "does not cache"]),
        ([call(prefix, 20, written=5000) for prefix in "abcd"], ["differs"]),
        ([call("p", 20, written=5000)] * 4, ["again"]),
        ([call("p", 9000, written=1000), *[call("p", 9000, read=1000)] * 3], ["small share"]),
        pytest.param([call("p", 20, read=5000)] * 4, [], id="high"),
        pytest.param([call(None, 5000)], [], id="one call"),
        pytest.param([call("p", 20, written=5000), call("p", 20, read=5000)], [], id="first write"),
        pytest.param([call(None, 5000, request="")] * 4, [], id="no requests kept"),
    ],
)
def test_a_low_hit_rate_gets_its_own_reason_and_no_other(home, store, trial, calls, reasons):
    trials = [trial("a", n, "right", call=fields) for n, fields in enumerate(calls, 1)]
    diagnosis = summarize(home, store(trials)).cache_diagnosis
    assert (diagnosis is None) == (not reasons)
    assert [reason for reason in REASONS if reason in (diagnosis or "")] == reasons
