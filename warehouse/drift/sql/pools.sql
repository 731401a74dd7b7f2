-- Each case of a night, beside the same case in each member of its baseline.
create or replace temp view pairs as
select
    baselines.night, member, tonight.case_key,
    earlier.passed as member_passed, earlier.judged as member_judged,
    tonight.passed, tonight.judged
from baselines
join counts as earlier on earlier.night = member
join counts as tonight on tonight.night = baselines.night and tonight.case_key = earlier.case_key;

-- The same, with the members pooled.
create or replace temp table pools as
select
    night, case_key, passed::double as passed, judged::double as judged,
    count(*) as runs,
    sum(member_passed)::double as pool_passed,
    sum(member_judged)::double as pool_judged
from pairs
where judged > 0 and member_judged > 0
group by night, case_key, passed, judged;

-- Each baseline night against the rest of its baseline, and how much of tonight's mix it shares.
create or replace temp table members as
with shared as (
    select
        night, member,
        count(*) as cases,
        sum(surplus(member_passed, member_judged, pool_passed, pool_judged)) as surplus,
        sum(spread(member_judged, pool_passed, pool_judged)) as variance,
        bool_or(member_judged > 0 and pool_judged is not null) as comparable
    from pairs
    left join pools using (night, case_key)
    group by night, member
)
select
    shared.night, member, comparable,
    surplus * surplus / nullif(variance, 0) as z_squared,
    shared.cases / greatest(tonight.cases, earlier.cases) as overlap
from shared
join nights as tonight on tonight.night = shared.night
join nights as earlier on earlier.night = member
