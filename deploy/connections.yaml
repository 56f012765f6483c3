shop: {location: "postgres://tieout:${POSTGRES_PASSWORD}@postgres/shop", max_connections: 20}
lake: {location: s3://lake/, writable: true}
