"""The step that calls the judge, for the trials that the free layers left standing."""

from nightcheck.schemas.records import Role, Status
from nightcheck.schemas.text import quoted
from nightcheck.tasks.checks.base import Finding
from nightcheck.tasks.invocation import finished
from nightcheck.tasks.judging.rulings import judge_question
from nightcheck.tasks.layers import Grading, Hearing, result_of
from nightcheck.tasks.live import LiveRun
from nightcheck.tasks.model.asking import NoAnswerError
from nightcheck.tasks.model.gateway import Caller
from nightcheck.tasks.model.reply import Reply
from nightcheck.tasks.model.request import Request
from nightcheck.tasks.verdict import conclude


async def judge(live: LiveRun, gradings: list[Grading]) -> None:
    """A trial whose judging a halt cuts short gets no verdict."""
    await finished([live.spawn(_judge_trial(live, grading)) for grading in gradings])


async def _judge_trial(live: LiveRun, grading: Grading) -> None:
    for attempt in grading.attempts:
        for hearing in attempt.hearings:
            await _hear(live, attempt, hearing)
    live.record(conclude(grading))


async def _hear(live: LiveRun, grading: Grading, hearing: Hearing) -> None:
    case, key = grading.evidence.case, grading.evidence.outcome.key
    question = judge_question(hearing.model, case.facts, hearing.text, case.input, case.expected)

    async def send(request: Request) -> Reply:
        if paid_for := live.earlier.take_judge_reply(key, request.body.decode(errors="replace")):
            return Reply.read(200, {}, paid_for.encode())
        return await live.gateway.send(request, Caller(Role.JUDGE, key))

    try:
        rulings = await live.gateway.asker.ask(question, send)
    except NoAnswerError as error:
        findings = [Finding(f"The judge gave no ruling: {error}.", Status.ERROR)]
    else:
        for ruling in rulings:
            ruling.check_name = hearing.check.label
        grading.rulings += rulings
        missing = "; ".join(quoted(ruling.fact, 200) for ruling in rulings if not ruling.stated)
        findings = [Finding(f"Not stated: {missing}.")] if missing else []
    grading.results[hearing.position] = result_of(hearing.check, findings)
