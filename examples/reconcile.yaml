# yaml-language-server: $schema=../schema/job.schema.json
#
# Our books against a bank's export, which has a title line, its own column names and its own spelling of NULL.
# From this directory:  tieout diff -f reconcile.yaml
name: march-reconciliation
left: data/ledger.csv
right:
  location: data/bank.csv
  header_row: 2
  null: n/a
key: [invoice]
ignore: [updated_at]
timezone: Europe/Paris # of the ledger's times, which carry none
compare:
  total: {tolerance: 0.01}
