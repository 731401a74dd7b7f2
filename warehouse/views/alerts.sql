-- One row for each way in which a run is worse than its baseline.
select * from stored.alerts
-- A night that was missed has an id of its own, and no row in `runs`.
union all by name select * from stored.missed_runs
