-- One row for each check of each trial. Under a protocol, one for each attempt: filter on it.
select run_id, case_id, repeat, unnest(result)
from (select run_id, case_id, repeat, unnest(checks) as result from stored.trials)
