-- One row for each case of each run. The interval is Wilson's, at 95%, over the judged trials.
with counts as (
    select
        run_id,
        suite,
        case_id,
        max(case_hash) as case_hash,
        count(*) as trials,
        count(*) filter (verdict = 'pass') as passed,
        count(*) filter (verdict = 'fail') as failed,
        count(*) filter (verdict = 'error') as errors,
        count(*) filter (final_verdict = 'pass') as final_passed,
        count(*) filter (final_verdict = 'fail') as final_failed,
        count(*) filter (final_verdict = 'error') as final_errors,
        coalesce(sum(corrections), 0)::bigint as corrections
    from stored.trials
    group by run_id, suite, case_id
),
rates as (
    select *, passed / nullif(passed + failed, 0) as pass_rate from counts
)
select
    *,
    wilson_low(pass_rate, passed + failed) as ci_low,
    wilson_high(pass_rate, passed + failed) as ci_high,
    final_passed / nullif(final_passed + final_failed, 0) as final_pass_rate,
    corrections / trials as corrections_per_trial
from rates
