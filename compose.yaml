# One server and any number of workers on PostgreSQL: docker compose up -d --scale worker=3
#
# secrets.env holds the bot's secrets and the database's password, as PGPASSWORD=...
# database.env holds that password alone, as POSTGRES_PASSWORD=... PostgreSQL reads it on its first start.
# config.yaml holds:
#   database_url: postgresql://octo@database/octo
#   listen: {host: 0.0.0.0}
#   limits: {runs: 12}      # over all of them; each takes limits.runs_per_worker
x-bot: &bot
  build: .
  restart: unless-stopped
  env_file: secrets.env
  volumes: ["./config.yaml:/etc/octo-code/config.yaml:ro"]
  # What bubblewrap needs. An Ubuntu 24.04 host needs one setting more; see the Dockerfile.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  # Longer than limits.drain_seconds.
  stop_grace_period: 90s
  depends_on:
    database: {condition: service_healthy}

services:
  serve:
    <<: *bot
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *bot
    command: worker
    healthcheck: {disable: true}

  database:
    image: postgres:17
    restart: unless-stopped
    env_file: [{path: database.env, required: false}]
    environment: {POSTGRES_USER: octo}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready -U octo
      interval: 5s

volumes:
  database:
