-- The terms of the Cochran-Mantel-Haenszel test, stratified by case: z = surplus / sqrt(variance).
-- phi says how much more the baseline's nights differ from each other than trials alone explain.
with noise as (
    select night, count(*) as runs, greatest(avg(z_squared), 1) as phi
    from members
    where comparable
    group by night
)
select
    night, noise.runs, phi,
    count(*) as cases,
    -- Weighted by tonight's trials, so that both rates are of one mix of cases.
    sum(judged * pool_passed / pool_judged) / sum(judged) as baseline,
    sum(passed) / sum(judged) as observed,
    sum(surplus(passed, judged, passed + pool_passed, judged + pool_judged)) as surplus,
    sum(spread(judged, passed + pool_passed, judged + pool_judged)) as variance,
    sum(judged) as trials,
    -- What a fall in the rate is multiplied by in the surplus.
    sum(judged * pool_judged / (judged + pool_judged)) as weight,
    -- The variance, had tonight been like the baseline.
    sum(spread(
        judged, (judged + pool_judged) * pool_passed / pool_judged, judged + pool_judged
    )) as usual_variance
from pools
join noise using (night)
group by night, noise.runs, phi
