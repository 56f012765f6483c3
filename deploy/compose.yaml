# A cluster on one machine, for trying things out. Its Temporal has no sign-in, so every port stays on loopback.
name: tieout

x-s3-key: &s3-key
  AWS_ACCESS_KEY_ID: tieout
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET to a secret of your own}

x-tieout: &tieout
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    <<: *s3-key
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_REGION: us-east-1
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password of your own}
    TEMPORAL_ADDRESS: temporal:7233
    TIEOUT_STATE: s3://tieout/
    TIEOUT_CONNECTIONS: /etc/tieout/connections.yaml
  volumes: ["./connections.yaml:/etc/tieout/connections.yaml:ro"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  depends_on:
    temporal: {condition: service_healthy}
    postgres: {condition: service_healthy}
    buckets: {condition: service_completed_successfully}

services:
  worker:
    <<: *tieout
    command: [worker, --listen, "0.0.0.0:9090", --memory, 1GiB]
    deploy: {replicas: 3}
    mem_limit: 1280m
    restart: unless-stopped
    stop_grace_period: 20s

  # docker compose run --rm tieout runs
  tieout:
    <<: *tieout
    command: [runs]
    profiles: [command]

  # Temporal, with its UI on port 8233.
  temporal:
    image: temporalio/temporal:1.7.0
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    ports: ["127.0.0.1:7233:7233", "127.0.0.1:8233:8233"]
    volumes: ["temporal:/home/temporal"]
    healthcheck: {test: [CMD, temporal, workflow, list], interval: 3s, retries: 40}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tieout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password of your own}
      POSTGRES_DB: shop
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, tieout], interval: 3s, retries: 40}

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -ip=s3, -ip.bind=0.0.0.0, -master.telemetry=false]
    environment: *s3-key
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"], interval: 3s, retries: 40}

  buckets:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c]
    command:
      - |
        for name in tieout lake; do echo "s3.bucket.create -name $$name" | weed shell -master=s3:9333; done
        echo s3.bucket.list | weed shell -master=s3:9333 | grep lake
    depends_on:
      s3: {condition: service_healthy}

volumes: {temporal: {}, postgres: {}, s3: {}}
