-- One row for each run that has been judged against its past.
select * exclude (results) from stored.drift_runs
