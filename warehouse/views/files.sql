-- One row for each file that a trial wrote, changed or deleted (sha256 is then null).
-- Its bytes are in the home, at blobs/ + the first two characters of sha256 + / + sha256.
select run_id, case_id, repeat, unnest(file)
from (select run_id, case_id, repeat, unnest(files) as file from stored.outcomes)
