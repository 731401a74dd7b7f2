-- One row for each human event. One that is not planned is corrective.
select run_id, case_id, repeat, unnest(intervention)
from (select run_id, case_id, repeat, unnest(interventions) as intervention from stored.trials)
