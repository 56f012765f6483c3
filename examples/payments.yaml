# yaml-language-server: $schema=../schema/job.schema.json
#
# Our invoices against a German bank's payments, some of them in instalments or in another currency.
# From this directory:  tieout diff -f payments.yaml
name: invoices-paid
left:
  location: data/ledger.csv
  select: [invoice, customer, total]
right:
  location: data/payments.csv
  columns:
    Datum: {format: dd.mm.yyyy}
    Betrag: {thousands: ".", decimal: ","}
  rename: {Datum: day, Zahler: customer}
  lookups:
    rates: {EUR: 1, CHF: 1.25}
  derive:
    invoice: regexExtract(Verwendungszweck, `\d{4}-\d{3}`)
    total: round(Betrag * lookup(rates, Währung), 2)
  where: day >= {{since}} and invoice != nil
  group_by: [invoice, customer]
  sum: [total]
params: {since: 2026-03-01}
key: [invoice]
compare:
  customer: {ignore_case: true, trim: true}
  total: {tolerance: 0.1%}
