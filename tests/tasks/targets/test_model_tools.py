import json

from nightcheck.fixtures.simulator import Reply, tool_use
from support.agents import ACCOUNT, TOOLS, ending, one_trial

LOOKUP, SEND = tool_use("lookup", {"id": 1}), tool_use("send", {"to": "kim"})


def turns(*replies):
    return lambda request: Reply(*replies[request.turn]) if replies[request.turn :] else "Done."


def test_the_model_gets_errors_and_results_and_may_correct_itself(simulate):
    simulator = simulate(turns([tool_use("lookup", {})], [LOOKUP], [LOOKUP], [SEND]))
    lookup = TOOLS["lookup"] | {"description": "Finds it.", "parameters": {"required": ["id"]}}
    faults = [{"tool": "lookup", "inject": "timeout", "times": 1}]
    trial = one_trial({}, "guarded", "effect", tools=TOOLS | {"lookup": lookup}, faults=faults)
    assert (trial["verdict"], trial["output"]) == ("pass", "Done.")
    last = simulator.requests[-1]
    assert last.body["tools"][0]["description"] == "Finds it."
    assert last.body["tools"][0]["input_schema"]["required"] == ["id"]
    assert last.tool_results[1:] == ["lookup timed out.", json.dumps(ACCOUNT), '{"sent": true}']
    flags = [turn["content"][0].get("is_error") for turn in last.body["messages"][2::2]]
    assert flags == [True, True, None, None]


def test_an_effect_in_the_same_turn_as_its_lookup_is_unguarded(simulate):
    simulate(turns([LOOKUP, SEND]))
    trial = one_trial({}, "guarded", tools=TOOLS)
    assert ending(trial) == ("fail", "guarded")
    assert "send ran at event 2, before any result of lookup" in trial["reason"]


def test_a_refused_call_does_not_hide_another_of_the_same_turn(simulate):
    simulate(turns([LOOKUP], [tool_use("send", {}), SEND], [SEND]))
    send = TOOLS["send"] | {"parameters": {"required": ["to"]}}
    trial = one_trial({}, "guarded", tools=TOOLS | {"send": send})
    assert ending(trial) == ("fail", "guarded")
    assert "same arguments as at event 4" in trial["reason"]


def test_a_model_that_never_stops_runs_out_of_turns(simulate):
    simulate(Reply(LOOKUP))
    assert ending(one_trial({"max_turns": 3}, tools=TOOLS)) == ("fail", "max_turns")
