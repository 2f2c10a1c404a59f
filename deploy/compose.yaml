# This file has not been run by the project, which has no container engine to test on.
#
#   export POSTGRES_PASSWORD=... WEIR_CONFIG=$PWD/weir.yaml
#   docker compose -f deploy/compose.yaml up -d
#   docker compose -f deploy/compose.yaml exec weir weir login-link --url http://127.0.0.1:8080
services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: weir
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, weir]
      interval: 2s
      retries: 30

  weir:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      WEIR_DATABASE_URL: postgres://weir@postgres/weir
      PGPASSWORD: ${POSTGRES_PASSWORD}
      WEIR_CONFIG: /etc/weir/weir.yaml
      # Add the variables that the config's accounts name.
      DOCKERHUB_USERNAME:
      DOCKERHUB_TOKEN:
    configs: [{source: weir, target: /etc/weir/weir.yaml}]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]
      interval: 10s
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 1m

configs:
  weir:
    file: ${WEIR_CONFIG:?set it to the absolute path of weir.yaml}

volumes:
  postgres:
