"""Inspect AI, with its display off and the system prompt cached."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

work = json.loads(Path(sys.argv[1]).read_text())
task = Task(
    dataset=[Sample(input=case["input"], target=case["expected"]) for case in work["cases"]],
    solver=[system_message(work["system"]), generate()],
    scorer=match(location="exact"),
    epochs=work["repeats"],
)
[log] = eval(
    task,
    model=f"anthropic/{work['model']}",
    max_tokens=work["max_tokens"],
    max_connections=work["in_flight"],
    cache_prompt=True,
    display="none",
    log_realtime=False,
)
assert log.status == "success", log.error
