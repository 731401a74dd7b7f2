"""`check`."""

from dataclasses import asdict
from pathlib import Path

from nightcheck._api.arguments import Answer, OneOrMore, StrPath, texts_of
from nightcheck.schemas.errors import ExitCode, NightcheckError, Place
from nightcheck.schemas.records import TrialResult, Verdict
from nightcheck.schemas.suite import DEFAULT_VARIANT
from nightcheck.tasks.files.fixtures import existing_folder
from nightcheck.tasks.files.tree import Tree
from nightcheck.tasks.golden import evidence_from, golden_evidence
from nightcheck.tasks.layers import link
from nightcheck.tasks.plan import Plan, Selection, plan_suite
from nightcheck.tasks.protocol.attempts import grade_attempts
from nightcheck.tasks.verdict import conclude

_EXIT_CODES = {
    Verdict.PASS: ExitCode.OK,
    Verdict.FAIL: ExitCode.WORSE,
    Verdict.ERROR: ExitCode.UNDECIDED,
}


def check(
    suite: StrPath, *, case: OneOrMore | None = None, outputs: StrPath | None = None
) -> Answer:
    """Runs the free layers on each case's golden folder, or on one case's `outputs` folder."""
    chosen = texts_of(case)
    [plan] = plan_suite(Path(suite), Selection(cases=chosen, variants=(DEFAULT_VARIANT,)))
    trials = golden_evidence(plan)
    if outputs is not None:
        case_id = _the_one_case(plan, chosen)
        folder = existing_folder(Path(), str(outputs), "outputs folder", Place(Path(outputs)))
        trials[case_id] = evidence_from(plan, plan.cases[case_id], Tree.scan(folder), Place(folder))
        chosen = (case_id,)
    if not trials or set(chosen) - trials.keys():
        message = 'There is nothing to check. Give a case a "golden" folder, or pass --outputs DIR.'
        raise NightcheckError(message, Place(plan.suite.file))
    link(trials.values())
    results = [
        conclude(
            grade_attempts(plan.checks[case_id], trials[case_id], plan.suite.protocol is not None)
        )
        for case_id in chosen or trials
    ]
    return {
        "trials": [_as_json(result) for result in results],
        "unchecked": [] if chosen else [case_id for case_id in plan.cases if case_id not in trials],
        "exit_code": int(ExitCode.first_of(_EXIT_CODES[result.verdict] for result in results)),
    }


def _the_one_case(plan: Plan, chosen: tuple[str, ...]) -> str:
    candidates = chosen or tuple(plan.cases)
    if len(candidates) != 1:
        raise NightcheckError("Say which one case this is the work of, with --case ID.")
    return candidates[0]


def _as_json(result: TrialResult) -> Answer:
    return {
        "case_id": result.case_id,
        "verdict": result.verdict.value,
        "final_verdict": result.final_verdict.value,
        "cause": result.cause,
        "reason": result.reason,
        "first_attempt_end": result.first_attempt_end,
        "checks": [
            {
                "attempt": each.attempt,
                "layer": each.layer.value,
                "check_name": each.check_name,
                "status": each.status.value,
                "message": each.message,
            }
            for each in result.checks
        ],
        "interventions": [asdict(each) for each in result.interventions],
    }
