-- Each night's cases. An edited case gets a new key, so it is not compared with its former self.
create temp table counts as
select
    night,
    (dense_rank() over (order by case_id, case_hash))::integer as case_key,
    case_id,
    passed::integer as passed,
    (passed + failed)::integer as judged
from case_stats
join nights using (run_id)
order by night
