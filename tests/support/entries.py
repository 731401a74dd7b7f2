"""Records with only the fields filled in that a test cares about."""

from nightcheck.schemas.records import Call, Outcome, Role, Run, TrialResult, Verdict


def run(run_id="r1", **fields):
    return Run(run_id=run_id, **{"suite": "routing", "planned_trials": 1, "repeats": 1} | fields)


def call(case_id="a", repeat=1, seq=1, **fields):
    fields = {"role": Role.TARGET, "model": "m", "cost_usd": 0.25} | fields
    return Call(case_id=case_id, repeat=repeat, seq=seq, **fields)


def outcome(case_id="a", repeat=1, **fields):
    return Outcome(case_id=case_id, repeat=repeat, **fields)


def trial(case_id="a", repeat=1, verdict=Verdict.PASS, **fields):
    return TrialResult(
        case_id=case_id, repeat=repeat, verdict=verdict, final_verdict=verdict, **fields
    )
