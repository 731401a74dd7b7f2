-- One row for each fact that the judge ruled on. The quote is known to be in the output.
-- Under a protocol there is one for each attempt.
select run_id, case_id, repeat, unnest(ruling)
from (select run_id, case_id, repeat, unnest(rulings) as ruling from stored.trials)
