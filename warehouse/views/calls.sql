-- One row for each HTTP attempt at the model, with its whole request and response.
select * from stored.calls
