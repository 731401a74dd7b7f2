-- One row for each thing that Great Expectations validated of a run.
select run_id, unnest(results, recursive := true) from stored.drift_runs
