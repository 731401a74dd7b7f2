"""Runs small agents, given as source text, and reads back what they did."""

import json
import sys
from pathlib import Path
from textwrap import dedent, indent

import nightcheck
from support.suites import run_directly, write_suite

ACCOUNT = {"id": "acct-1", "open": True, "balance": 7}
TOOLS = {
    "lookup": {"returns": ACCOUNT},
    "send": {"effect": True, "needs": ["lookup"], "returns": {"sent": True}},
}
# Holds for any trial whose target finishes.
NEVER = {"trace": {"never": {"kind": "forbidden"}}}

_IMPORTS = "import asyncio, json, os, subprocess, sys, threading, time\n"
_POST = """
import urllib.error, urllib.request
given = json.load(sys.stdin)
def post(path, body):
    url = os.environ["NIGHTCHECK_URL"] + path
    try:
        with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
            return response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code
    except ConnectionError:
        return "closed"
"""


def function(body, *, top="", is_async=False, **target):
    """A python target whose function has this body."""
    head = f"{'async ' if is_async else ''}def run(trial):\n"
    Path("agent.py").write_text(f"{_IMPORTS}{dedent(top)}\n{head}{indent(dedent(body), '    ')}\n")
    return {"kind": "python", "call": "agent:run"} | target


def program(source, **target):
    """A command target that has `given` and `post(path, body)`."""
    Path("program.py").write_text(_IMPORTS + _POST + dedent(source))
    return {"kind": "command", "run": [sys.executable, "program.py"]} | target


def agent_suite(target, *checks, tools=None, cases=None, **case):
    return write_suite(
        target=target,
        tools=tools,
        checks=list(checks or [NEVER]),
        cases=cases or [{"id": "a", "input": "acct-1"} | case],
    )


def trials():
    """By case id."""
    return {row["case_id"]: row for row in nightcheck.sql("select * from trials")}


def one_trial(target, *checks, **keys):
    run_directly(agent_suite(target, *checks, **keys))
    [trial] = trials().values()
    return trial


def ending(trial):
    return trial["verdict"], trial["cause"]


def output_of(trial):
    assert trial["verdict"] == "pass", trial["reason"]
    return json.loads(trial["output"])


def trace(case_id="a"):
    query = f"select actor, kind, name, code from events where case_id = '{case_id}' order by seq"
    return [" ".join(filter(None, row.values())) for row in nightcheck.sql(query)]
