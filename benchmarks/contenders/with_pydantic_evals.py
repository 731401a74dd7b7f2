"""pydantic-evals over a Pydantic AI agent, with its progress bar off and the prompt cached."""

import json
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

work = json.loads(Path(sys.argv[1]).read_text())
agent = Agent(
    f"anthropic:{work['model']}",
    instructions=work["system"],
    model_settings={"max_tokens": work["max_tokens"], "anthropic_cache_instructions": True},
)


async def route(ticket):
    return (await agent.run(ticket)).output


cases = [Case(inputs=case["input"], expected_output=case["expected"]) for case in work["cases"]]
report = Dataset(name="routing", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(
    route, max_concurrency=work["in_flight"], repeat=work["repeats"], progress=False
)
assert not report.failures, report.failures[0]
