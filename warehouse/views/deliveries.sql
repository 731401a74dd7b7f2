-- One row for each message and recipient. The files of this table are named after the message.
select about_run as run_id, run_id as message_id, * exclude (run_id, about_run)
from stored.deliveries
