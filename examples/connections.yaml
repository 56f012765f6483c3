# Jobs name these as @shop and @lake. A worker reaches nothing else.
shop: ${SHOP_URL} # such as postgres://app:secret@db/shop
lake:
  location: ${LAKE_URL} # such as s3://lake/
  writable: true
