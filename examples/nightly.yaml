# yaml-language-server: $schema=../schema/job.schema.json
#
# A table against its copy in a lake. The key is the table's primary key.
# From this directory:  tieout diff -f nightly.yaml --connections connections.yaml
name: orders-nightly
left: "@shop#public.orders"
right: "@lake/orders/"
compare:
  placed_at: {tolerance: 1ms}
out: "@lake/checks/orders.jsonl"
