# Prefect on PostgreSQL, with a CPU worker and, under `--profile gpu`, a GPU worker.
# Set POSTGRES_PASSWORD (letters and digits) and ULTRACKER_AUTH (USER:PASSWORD) first.
name: ultracker

x-ultracker: &ultracker
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  volumes:
    - store:/store
    - ${ULTRACKER_MOVIES:-../movies}:/movies:ro

x-worker: &worker
  <<: *ultracker
  depends_on:
    server: { condition: service_healthy }
  environment:
    PREFECT_API_URL: http://server:4200/api
    PREFECT_API_AUTH_STRING: ${ULTRACKER_AUTH:?set it to USER:PASSWORD}

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U prefect
      interval: 5s
      retries: 20

  server:
    <<: *ultracker
    hostname: server
    command: ultracker serve --host 0.0.0.0 --movies /movies
    depends_on:
      database: { condition: service_healthy }
    environment:
      PREFECT_SERVER_API_AUTH_STRING: ${ULTRACKER_AUTH:?set it to USER:PASSWORD}
      ULTRACKER_DATABASE_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?set it}@database/prefect
    ports:
      - 127.0.0.1:4200:4200
    healthcheck:
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"
      interval: 5s
      retries: 40

  cpu-worker:
    <<: *worker
    command: prefect worker start --pool ultracker-cpu --type process --install-policy never --limit 1

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: prefect worker start --pool ultracker-gpu --type process --install-policy never --limit 1
    gpus: all

volumes:
  database:
  store:
