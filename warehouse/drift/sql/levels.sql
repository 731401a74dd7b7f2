-- The terms of a t prediction test for each figure that a run has once. Such a figure depends on
-- the mix of cases, so it is compared only between whole runs of nearly the same cases.
with figures as (
    select night, batch, metric, figure
    from nights
    unpivot (figure for metric in (error_rate, cost_per_trial, cache_hit_rate, latency))
)
select
    members.night, tonight.metric, nights.trials,
    count(*) as runs,
    avg(earlier.figure) as baseline,
    stddev_samp(earlier.figure) as deviation,
    tonight.figure as observed
from members
join nights using (night)
join figures as tonight using (night)
join figures as earlier on earlier.night = member and earlier.metric = tonight.metric
where nights.whole and overlap >= $overlap
    -- Batches have their own price, caching and pace.
    and (tonight.metric = 'error_rate' or earlier.batch = tonight.batch)
group by all
having runs > 1
order by members.night, tonight.metric
