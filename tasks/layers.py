"""Runs a trial's free checks, cheapest layer first."""

from collections.abc import Iterable, Iterator

from nightcheck.schemas.records import CheckResult, Layer, Status
from nightcheck.tasks.checks.base import Check, Finding
from nightcheck.tasks.checks.evidence import Evidence, MisshapenError, UnreadableError
from nightcheck.tasks.user_code import describe_exception

MOST_FINDINGS_SHOWN = 20
_GRAVEST_FIRST = (Status.FAIL, Status.ERROR, Status.UNKNOWN, Status.WARNING, Status.PASS)


def run_layers(checks: Iterable[Check], evidence: Evidence) -> list[CheckResult]:
    in_order = sorted(checks, key=lambda check: list(Layer).index(check.runs_in))
    if evidence.outcome.problem:
        return [skipped(check, "The target did not finish.") for check in in_order]
    return [result for check in in_order for result in _run(check, evidence)]


def skipped(check: Check, why: str) -> CheckResult:
    return CheckResult(
        layer=check.runs_in, check_name=check.label, status=Status.SKIPPED, message=why
    )


def _run(check: Check, evidence: Evidence) -> Iterator[CheckResult]:
    try:
        if check.when and not check.when.find(evidence.document):
            yield skipped(check, f"{check.when} matches nothing.")
            return
        result = result_of(check, list(check.findings(evidence)))
        evidence.misshapen |= check.runs_in is Layer.SHAPE and result.status is Status.FAIL
        yield result
    except MisshapenError:
        yield skipped(check, "The document failed the shape layer.")
    except UnreadableError as error:
        result = result_of(check, [Finding(str(error), error.status)])
        if check.runs_in is Layer.SHAPE or result.status is Status.WARNING:
            yield result
        else:
            # No shape check spoke for this document, but its fault is one of shape all the same.
            result.layer, result.check_name = Layer.SHAPE, "json"
            yield from (result, skipped(check, "The document failed the shape layer."))
        evidence.misshapen |= result.status is not Status.WARNING
    except Exception as error:
        message = f"The check raised {describe_exception(error)}."
        yield result_of(check, [Finding(message, Status.ERROR)])


def result_of(check: Check, findings: list[Finding]) -> CheckResult:
    findings = sorted(findings, key=lambda finding: _GRAVEST_FIRST.index(finding.status))
    status = findings[0].status if findings else Status.PASS
    if check.severity == "warning" and status is Status.FAIL:
        status = Status.WARNING
    lines = [finding.message for finding in findings[:MOST_FINDINGS_SHOWN]]
    if len(findings) > len(lines):
        lines.append(f"And {len(findings) - len(lines)} more.")
    return CheckResult(
        layer=check.runs_in, check_name=check.label, status=status, message="\n".join(lines) or None
    )
