"""Breaks runs on purpose: random kills, and an endpoint that fails 30% of its calls.

uv run python benchmarks/endurance.py
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from workload import LABELS, WORK, environment, write_suite

import nightcheck
from nightcheck.fixtures.simulator import Failure, Simulator

KILLS = 20
VERDICTS = "select case_id, repeat, verdict from trials"
FAILURES = (
    Failure(429, retry_after=0.1),
    Failure(529),
    Failure(500),
    Failure.reset(),
    Failure.junk("<html>"),
    Failure.junk("{}"),
    Failure.hang(),
)


def answer(request):
    """Wrong on some tickets and always the same, so that runs can be compared."""
    return "elsewhere" if "7:" in request.prompt else LABELS[request.prompt]


def start(suite, home, simulator, *flags):
    command = [sys.executable, "-m", "nightcheck", "run", suite, "--direct", *flags]
    command += ["--concurrency", str(WORK["in_flight"])]
    env = environment(simulator, NIGHTCHECK_HOME=home)
    return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def verdicts(home):
    rows = nightcheck.sql(VERDICTS, home=home)
    found = {(row["case_id"], row["repeat"]): row["verdict"] for row in rows}
    assert len(found) == len(rows), "a trial is there twice"
    return found


def kills(suite, home, clean, dice):
    in_flight = 0
    with Simulator(answer, latency=0.5) as simulator:
        for _ in range(KILLS):
            process, before = start(suite, home, simulator, "--resume"), simulator.books.calls
            # One kill in four comes while it starts up or lands the last part.
            if dice.random() > 0.25:
                while simulator.books.calls < before + 2 and process.poll() is None:
                    time.sleep(0.01)
                time.sleep(dice.uniform(0, 1.2))
            else:
                time.sleep(dice.uniform(0.3, 2.5))
            process.kill()
            process.wait()
            in_flight += min(WORK["in_flight"], simulator.books.calls - before)
        start(suite, home, simulator, "--resume").wait()
        repeated = sum(not request.is_warming for request in simulator.requests) - len(clean)
    print(f"{KILLS} kills: {repeated} calls repeated, of at most {in_flight} in flight")
    found = verdicts(home)
    assert found == clean, Counter(found.get(key) for key in clean if found.get(key) != clean[key])
    assert repeated <= in_flight


def failures(suite, home, clean, dice):
    def player(request):
        return dice.choice(FAILURES) if dice.random() < 0.3 else answer(request)

    with Simulator(player) as simulator:
        start(suite, home, simulator).wait()
    found = verdicts(home)
    errors = sum(verdict == "error" for verdict in found.values())
    wrong = sum(found[key] not in (verdict, "error") for key, verdict in clean.items())
    print(f"30% failing: {simulator.books.calls} calls, {errors} errors, {wrong} other verdicts")
    assert not wrong


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, dice = Path(scratch), random.Random(0)
        suite = write_suite(folder)
        with Simulator(answer) as simulator:
            start(suite, folder / "clean", simulator).wait()
        clean = verdicts(folder / "clean")
        size = sum(file.stat().st_size for file in folder.glob("clean/tables/*/*"))
        print(f"A clean night: {len(clean)} trials, {size / 1e6:.2f} MB")
        kills(suite, folder / "killed", clean, dice)
        failures(write_suite(folder, timeout=2), folder / "failing", clean, dice)


if __name__ == "__main__":
    main()
