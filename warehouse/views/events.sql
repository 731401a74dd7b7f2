-- One row for each thing that happened in a trial.
select run_id, case_id, repeat, unnest(event)
from (select run_id, case_id, repeat, unnest(events) as event from stored.outcomes)
