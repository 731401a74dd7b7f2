-- One row for each way in which a run is worse than its baseline.
select * from stored.alerts
