import re
import shlex
from pathlib import Path

from support.suites import cli, column, start_cli


def test_the_demo_ends_with_an_alert_a_query_and_a_report(prefect):
    command = start_cli("demo")
    out, err = command.communicate(timeout=300)
    assert (command.returncode, "Traceback" in err) == (0, False), err
    assert "The pass rate fell" in out
    lies = "select cause from trials where suite = 'demo-audit' and verdict = 'fail'"
    assert column(lies) == ["absence"]
    assert Path(re.search(r"Report: (.*)", out)[1]).exists()
    query = shlex.split(re.search(r"nightcheck (sql .*)", out)[1])
    assert "security" in cli(*query).out
    assert column("select distinct simulated from runs") == [True]
    assert column("select flow_run_id is not null from alerts join runs using (run_id)")[0]
