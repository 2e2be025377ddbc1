# A job that retrains weekly, solves the threshold each morning and then scores the day's rows.
# `fbetacut init TABLE` writes one for your table, and docs/reference/settings.md has every key.
format: 1
model: churn

# Paths are relative to this file. They may be globs, or hold the run's date.
labeled: data/labeled/*.parquet
pool: data/customers-{date}.parquet

target: left_within_30_days
positive: "yes"
beta: 2 # a missed leaver costs more than a needless call
id: row_id
time: snapshot_date # measure forward in time
group: customer # and never on a customer that the model has seen
drop: [cancellation_reason] # known only after the fact

confine: [data, flags] # where a run form may read and write; by default, this file's folder

timezone: Europe/Berlin
schedule: "0 3 * * 1"

rethreshold:
  schedule: "0 5 * * *"

score:
  file: data/customers-{date}.parquet
  out: flags/{date}.csv
  schedule: "0 6 * * *"

gate:
  when_unsure: fresher # or keep, if every change needs proof

pool_check:
  ignore: [days_since_launch] # it grows by design
