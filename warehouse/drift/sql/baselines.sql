-- The baseline of each night from $first to $last: the latest $size of the $sound nights before it.
create or replace temp table baselines as
select tonight.night, earlier.night as member
from nights as tonight
join nights as earlier on earlier.started_at < tonight.started_at
where tonight.night between $first and $last and list_contains($sound::integer[], earlier.night)
qualify row_number() over (partition by tonight.night order by earlier.night desc) <= $size
