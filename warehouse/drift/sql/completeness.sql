-- What is amiss with the rows of each of the $runs. A run that has ended should have each planned
-- trial once, but a smoke or filtered run is someone's experiment, which they may cut short.
with found as (
    select
        run_id,
        count(*) as trials,
        count(distinct (case_id, repeat)) as present,
        count(*) filter (
            case_id is null or repeat is null or verdict is null or final_verdict is null
        ) as incomplete
    from trials
    where list_contains($runs, run_id)
    group by run_id
)
select
    run_id,
    coalesce(present, 0) as present,
    if(whole, greatest(planned_trials - coalesce(present, 0), 0), 0) as missing,
    (whole and status = 'stopped')::integer as stopped,
    coalesce(found.trials - present, 0) as repeated,
    coalesce(incomplete, 0) as incomplete
from runs
left join found using (run_id)
where list_contains($runs, run_id) and status != 'running'
