-- One row for each run, also while it is running.
select * from stored.runs
