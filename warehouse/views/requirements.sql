-- One row for each requirement of each run's protocol. Each trial counts once.
with results as (
    select run_id, suite, case_id, repeat, corrections, unnest(checks) as result
    from stored.trials
),
attempts as (
    select
        run_id,
        suite,
        result.check_name as requirement,
        corrections > 0 as corrected,
        any_value(result.status) filter (result.attempt = 'first') as at_first,
        -- Where nothing ended the first attempt, it is the end too.
        coalesce(any_value(result.status) filter (result.attempt = 'final'), at_first) as at_end
    from results
    where result.requirement
    group by run_id, suite, case_id, repeat, corrections, result.check_name
),
counts as (
    select
        run_id,
        suite,
        requirement,
        count(*) as trials,
        count(*) filter (at_first = 'fail') as unmet_at_first,
        count(*) filter (at_first in ('unknown', 'error', 'skipped')) as unknown_at_first,
        count(*) filter (corrected and at_first = 'fail' and at_end in ('pass', 'warning'))
            as rescued,
        count(*) filter (at_end = 'fail') as unmet_at_end,
        count(*) filter (at_end in ('unknown', 'error', 'skipped')) as unknown_at_end
    from attempts
    group by all
),
named as (
    select run_id, requirement, count(*) as corrections
    from (
        select run_id, unnest(list_distinct(repairs)) as requirement
        from interventions where not planned
    )
    group by all
)
select counts.*, coalesce(corrections, 0) as corrections
from counts left join named using (run_id, requirement)
