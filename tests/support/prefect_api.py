"""Asks a Prefect server what its UI would ask."""

from collections import Counter
from dataclasses import dataclass

import httpx2


@dataclass
class PrefectApi:
    url: str

    def state(self, flow_run_id):
        return httpx2.get(f"{self.url}/flow_runs/{flow_run_id}").json()["state"]["name"]

    def completed_tasks(self, flow_run_id):
        runs = self._of_flow_run("task_runs", flow_run_id)
        return Counter(run["name"].split()[0] for run in runs if run["state_type"] == "COMPLETED")

    def artifacts(self, flow_run_id):
        return [artifact["data"] for artifact in self._of_flow_run("artifacts", flow_run_id)]

    def _of_flow_run(self, kind, flow_run_id):
        only = {"flow_runs": {"id": {"any_": [flow_run_id]}}}
        return httpx2.post(f"{self.url}/{kind}/filter", json=only, timeout=30).json()
