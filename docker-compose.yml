# One container for each service. docs/deployment.md says what .env must hold.
name: summons

x-environment: &environment
  SUMMONS_DATABASE_URL: postgresql://summons:${POSTGRES_PASSWORD:?set it in .env}@postgres/summons
  SUMMONS_NATS_URL: nats://summons:${NATS_PASSWORD:?set it in .env}@nats:4222
  SUMMONS_KEY: ${SUMMONS_KEY:?set it in .env}

x-summons: &summons
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  environment: *environment
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-service: &service
  <<: *summons
  restart: unless-stopped
  depends_on:
    apply:
      condition: service_completed_successfully
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from urllib.request import urlopen; urlopen("http://127.0.0.1:8080/readyz")
    start_period: 30s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    # Every service keeps a pool of its own.
    command: postgres -c jit=off -c max_connections=300
    shm_size: 256mb
    environment:
      POSTGRES_USER: summons
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on the socket.
      test: pg_isready --host 127.0.0.1 --username summons
      interval: 5s
      start_period: 5m

  nats:
    image: nats:2-alpine
    restart: unless-stopped
    command: nats-server --config /etc/nats/summons.conf
    environment:
      # NATS parses the value as config: without quotes, one like 5e7b is a broken number.
      NATS_PASSWORD: '"${NATS_PASSWORD:?set it in .env}"'
    volumes:
      - ./deploy/nats.conf:/etc/nats/summons.conf:ro
      - nats:/data
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8222/healthz
      interval: 5s
      start_period: 5m

  apply:
    <<: *summons
    command: apply /etc/summons/summons.toml
    # It seals the config's secrets into Postgres, so no other container is given them.
    env_file: .env
    volumes:
      - type: bind
        source: ./summons.toml
        target: /etc/summons/summons.toml
        read_only: true
        bind:
          create_host_path: false
    depends_on:
      postgres:
        condition: service_healthy
      nats:
        condition: service_healthy

  run:
    <<: *service
    command: serve run --listen 0.0.0.0:8080 --data /var/lib/summons
    volumes:
      - run-cache:/var/lib/summons
    # bubblewrap makes namespaces and mounts a fresh /proc, which Docker's defaults forbid.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    pids_limit: 4096

  console:
    <<: *service
    command: serve console --listen 0.0.0.0:8080
    environment:
      <<: *environment
      SUMMONS_ADMIN_TOKEN:

  router:
    <<: *service
    command: serve router --listen 0.0.0.0:8080

  telegram:
    <<: *service
    command: serve telegram --listen 0.0.0.0:8080

  slack:
    <<: *service
    command: serve slack --listen 0.0.0.0:8080

  discord:
    <<: *service
    command: serve discord --listen 0.0.0.0:8080

  zulip:
    <<: *service
    command: serve zulip --listen 0.0.0.0:8080

  webchat:
    <<: *service
    command: serve webchat --listen 0.0.0.0:8080

  hooks:
    <<: *service
    command: serve hooks --listen 0.0.0.0:8080

  onboarding:
    <<: *service
    command: serve onboarding --listen 0.0.0.0:8080

  proxy:
    image: caddy:2-alpine
    restart: unless-stopped
    ports:
      - 127.0.0.1:${SUMMONS_PORT:-8080}:8080
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro

volumes:
  postgres:
  nats:
  run-cache:
