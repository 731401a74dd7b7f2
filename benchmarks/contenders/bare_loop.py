"""The SDK and nothing else. It stores nothing."""

import asyncio
import json
import sys
from pathlib import Path

import anthropic

work = json.loads(Path(sys.argv[1]).read_text())
system = [{"type": "text", "text": work["system"], "cache_control": {"type": "ephemeral"}}]


async def main():
    client, slots = anthropic.AsyncAnthropic(), asyncio.Semaphore(work["in_flight"])

    async def trial(case):
        async with slots:
            message = await client.messages.create(
                model=work["model"],
                max_tokens=work["max_tokens"],
                system=system,
                messages=[{"role": "user", "content": case["input"]}],
            )
        return message.content[0].text == case["expected"]

    print(sum(await asyncio.gather(*map(trial, work["cases"] * work["repeats"]))))


asyncio.run(main())
