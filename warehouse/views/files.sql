-- One row for each file that a trial wrote, changed or deleted (sha256 is then null).
-- The attempt is `final`, and where a correction followed there is also a `first` one.
-- Its bytes are in the home, at blobs/ + the first two characters of sha256 + / + sha256.
select run_id, case_id, repeat, attempt, unnest(file)
from (
    select run_id, case_id, repeat, 'final' as attempt, unnest(files) as file from stored.outcomes
    union all
    select run_id, case_id, repeat, 'first', unnest(o.first.files) from stored.outcomes o
)
