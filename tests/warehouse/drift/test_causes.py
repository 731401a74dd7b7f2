from nightcheck.warehouse.drift import check_drift
from nightcheck.warehouse.home import Home
from support.history import store_night


def test_an_alert_says_what_moved_and_what_changed(tmp_path):
    home = Home(tmp_path / "home")
    ours = {"settings": '{"max_tokens": 9}', "prompt_hash": "old"}
    usual = {"fine": (10, 0, 0), "hit": (10, 0, 0), "ruined": (10, 0, 0)}
    for night in range(7):
        store_night(home, usual, night=night, **ours)
    worse = usual | {"hit": (8, 2, 0), "ruined": (0, 10, 0)}

    overall, case = check_drift(home, store_night(home, worse, night=7, **ours)).alerts
    assert (overall.moved_cases, case.moved_cases) == (["ruined", "hit"], ["ruined"])
    assert (overall.example_before, overall.example_after) == ("right", "wrong")
    assert overall.changed == []
    assert overall.message.endswith(
        'Moved most: "ruined", "hit". Case "ruined" gave "right" before, and "wrong" now. '
        "Nothing on your side changed."
    )

    edited = {"settings": '{"max_tokens": 5}', "prompt_hash": "new", "model": "other"}
    overall, _ = check_drift(home, store_night(home, worse, night=8, **edited)).alerts
    assert overall.changed == ["model", "prompt", "settings"]
    assert overall.message.endswith("Changed on your side: model, prompt, settings.")
