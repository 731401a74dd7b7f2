select baselines.night, list(run_id order by member)
from baselines
join nights on nights.night = member
group by baselines.night
